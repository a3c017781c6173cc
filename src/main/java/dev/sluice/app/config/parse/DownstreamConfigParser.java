package dev.sluice.app.config.parse;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.app.config.DownstreamSettings;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Adaptation;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Parses the {@code downstream} section. A setting that would have no effect is reported as an
 * error.
 */
final class DownstreamConfigParser {
  private static final int MAX_QUERY_LENGTH = 4000;

  private final ConfigSection section;
  private final ConfigSection adaptSection;
  private final ExtractorCapabilities capabilities;
  private final ValidationErrors errors;
  private Downstream downstream = Downstream.uncapped();

  DownstreamConfigParser(
      ConfigNode node, ExtractorCapabilities capabilities, ValidationErrors errors) {
    this.capabilities = capabilities;
    this.errors = errors;
    section = new ConfigSection(node, "downstream", ConfigKeys.DOWNSTREAM, errors);
    adaptSection =
        new ConfigSection(
            requireNonNullElse(
                section.getSetting("adapt"), ConfigNode.Mapping.empty(node.location())),
            "adapt",
            ConfigKeys.ADAPT,
            errors);
  }

  /**
   * Parses the {@code downstream} section. {@code deploymentName} is Sluice's own consumer group,
   * which {@code consumer-group} must not name.
   */
  DownstreamSettings parseSettings(String deploymentName) {
    validateDependencies();
    Limit cap =
        section.hasSetting("rate")
            ? new LimitParser(section, true, capabilities, errors)
                .parseLimit(TopicLimits.DEFAULT_MAX_MESSAGE_BYTES)
            : null;
    if (cap != null) {
      downstream = Downstream.cappedAt(cap);
      section.parseSetting(
          "warm-up",
          text ->
              downstream =
                  downstream.warmUp(
                      Duration.ofMillis(text.equals("0") ? 0 : UnitParser.parseMillis(text))));
      parseAdaptation();
    }
    section.parseSetting(
        "max-lag", text -> downstream = downstream.breakAboveLag(parseEventCount(text)));
    (adaptSection.hasSetting("trip") ? adaptSection : section)
        .parseSetting("trip", text -> downstream = downstream.breakAboveLoad(parseNumber(text)));
    HttpEndpoint server =
        adaptSection.parseSetting(
            "prometheus", text -> HttpEndpoint.parse(text, "prometheus:9090"));
    String query = adaptSection.parseSetting("query", DownstreamConfigParser::validateQuery);
    Integer maxAttempts =
        section.parseSetting(
            "max-attempts",
            text -> Policy.validateMaxAttempts(UnitParser.toLong(UnitParser.parseQuantity(text))));
    return new DownstreamSettings(
        Optional.of(downstream)
            .filter(protection -> protection.cap() != null || protection.hasBreaker()),
        cap != null
            && !section.hasSetting("burst")
            && cap.cost().sources().contains(Cost.BYTES_SOURCE),
        Optional.ofNullable(
            section.parseSetting(
                "consumer-group", text -> validateConsumerGroup(text, deploymentName))),
        server == null || query == null
            ? Optional.empty()
            : Optional.of(new DownstreamSettings.PrometheusQuery(server, query)),
        requireNonNullElse(maxAttempts, Policy.DEFAULT_MAX_ATTEMPTS));
  }

  private void parseAdaptation() {
    Rate minRate = adaptSection.parseSetting("min", Rate::parse);
    Double low = adaptSection.parseSetting("low", DownstreamConfigParser::parseNumber);
    if (minRate == null) {
      return;
    }
    Adaptation adaptation =
        adaptSection.hasSetting("target-lag")
            ? adaptSection.parseSetting(
                "target-lag", text -> new Adaptation.ToLag(minRate, parseEventCount(text)))
            : low == null
                ? null
                : adaptSection.parseSetting(
                    "high", text -> new Adaptation.ToLoad(minRate, low, parseNumber(text)));
    if (adaptation != null) {
      adaptSection.parseSetting("min", _ -> downstream = downstream.withAdaptation(adaptation));
    }
  }

  private void validateDependencies() {
    boolean hasBand = adaptSection.hasSetting("low") || adaptSection.hasSetting("high");
    boolean hasTrip = adaptSection.hasSetting("trip") || section.hasSetting("trip");
    boolean hasQuery = adaptSection.hasSetting("prometheus") && adaptSection.hasSetting("query");
    requireCondition(
        section,
        section.hasSetting("rate"),
        "requires a cap. Add a `rate`, such as 5000/s",
        "burst",
        "cost",
        "default-cost",
        "warm-up");
    requireCondition(
        adaptSection,
        section.hasSetting("rate"),
        "is the minimum rate of an adaptive cap. Add the maximum as `rate`, under `downstream`",
        "min");
    requireCondition(
        adaptSection,
        adaptSection.hasSetting("min"),
        "requires `min`, the minimum rate of the cap",
        "target-lag",
        "low",
        "high");
    requireCondition(
        adaptSection,
        adaptSection.hasSetting("target-lag") || hasBand,
        "requires a feedback signal: `target-lag`, or a query with `low` and `high`",
        "min");
    requireCondition(
        adaptSection,
        !hasBand,
        "the cap adapts to either the lag or the query. Remove `target-lag`, or `low` and `high`",
        "target-lag");
    requireCondition(
        adaptSection,
        adaptSection.hasSetting("low") && adaptSection.hasSetting("high"),
        "`low` and `high` must be set together",
        "low",
        "high");
    requireCondition(
        adaptSection,
        hasQuery,
        "`prometheus` and `query` must be set together",
        "prometheus",
        "query");
    requireCondition(
        adaptSection,
        adaptSection.hasSetting("prometheus") || adaptSection.hasSetting("query"),
        "requires `prometheus` and `query`",
        "low",
        "high",
        "trip");
    requireCondition(section, hasQuery, "requires `prometheus` and `query`, under `adapt`", "trip");
    requireCondition(
        section, !adaptSection.hasSetting("trip"), "is also set under `adapt`. Remove one", "trip");
    requireCondition(
        adaptSection,
        hasBand || hasTrip,
        "its result is unused. Add `low` and `high`, or `trip`",
        "query");
    String missingGroupMessage =
        "requires `consumer-group` under `downstream`, the group whose lag is measured";
    requireCondition(section, section.hasSetting("consumer-group"), missingGroupMessage, "max-lag");
    requireCondition(
        adaptSection, section.hasSetting("consumer-group"), missingGroupMessage, "target-lag");
    requireCondition(
        section,
        section.hasSetting("max-lag") || adaptSection.hasSetting("target-lag"),
        "its lag is unused. Add `max-lag`, or `target-lag` under `adapt`",
        "consumer-group");
  }

  /**
   * If {@code condition} is false, reports {@code message} for the first of {@code settings} that
   * is present.
   */
  private static void requireCondition(
      ConfigSection owningSection, boolean condition, String message, String... settings) {
    Stream.of(settings)
        .filter(setting -> !condition && owningSection.getSetting(setting) != null)
        .findFirst()
        .ifPresent(setting -> owningSection.reportError(setting, message));
  }

  private static String validateConsumerGroup(String name, String deploymentName) {
    if (name.equals(deploymentName)) {
      throw new IllegalArgumentException(
          "\""
              + name
              + "\" is Sluice's own consumer group. Specify the group that reads the output");
    }
    return name;
  }

  private static long parseEventCount(String text) {
    if (!text.matches("(?i)[^a-z]*(e\\+?\\d+)? ?k? ?(events?|messages?|msgs?|records?)?")) {
      throw new IllegalArgumentException(
          "\"" + text + "\" must be a count of events, such as 20000, not a duration or a size");
    }
    return UnitParser.toLong(UnitParser.parseQuantity(text));
  }

  private static double parseNumber(String text) {
    if (!text.matches("[+-]?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d{1,2})?")) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is not a plain number. Write it as the query returns it, such as 0.7");
    }
    return Double.parseDouble(text);
  }

  private static String validateQuery(String text) {
    if (text.length() > MAX_QUERY_LENGTH) {
      throw new IllegalArgumentException(
          "is over " + MAX_QUERY_LENGTH + " characters. Move it to a Prometheus recording rule");
    }
    return text;
  }
}
