package dev.sluice.app.config.parse;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.SourceLocation;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.event.TopicLimits;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Policy;
import java.util.Map;
import java.util.TreeMap;

/**
 * Parses the limit of a tenant override from a map with the same keys as an entry of {@code
 * limits}.
 */
public final class LimitOverrideParser {
  private LimitOverrideParser() {}

  /**
   * Returns {@code explicitSettings}, completed from the limit of {@code policy} that the override
   * replaces.
   *
   * @throws ConfigurationException if the resulting limit is invalid
   */
  public static Map<String, String> inheritMissingSettings(
      Map<String, String> explicitSettings, Policy policy) {
    Map<String, String> settings = new TreeMap<>(explicitSettings);
    ValidationErrors errors = new ValidationErrors();
    Rate rate =
        errors.tryParse(
            SourceLocation.of("override"),
            "rate",
            () -> Rate.parse(explicitSettings.getOrDefault("rate", "")));
    errors.throwIfAnyErrors();
    if (!explicitSettings.containsKey("cost")) {
      policy
          .findLimitByNearestPeriod(
              requireNonNull(rate), limit -> limit.rate().inBytes() == rate.inBytes())
          .ifPresent(replacedLimit -> inheritFromLimit(replacedLimit, rate, settings));
    }
    parse(settings, TopicLimits.DEFAULT_MAX_MESSAGE_BYTES);
    return settings;
  }

  /**
   * Copies the cost from the replaced limit to the override, and keeps at least its capacity. A
   * smaller capacity would dead-letter waiting events whose cost exceeds it.
   */
  private static void inheritFromLimit(
      Limit replacedLimit, Rate rate, Map<String, String> settings) {
    settings.put("cost", String.join(", ", replacedLimit.cost().sources()));
    replacedLimit
        .cost()
        .whenMissing()
        .ifPresent(amount -> settings.put("default-cost", Long.toString(amount)));
    if (settings.containsKey("burst")) {
      return;
    }
    boolean reducesCapacity =
        !replacedLimit.countsEvents() && rate.amount().longValue() < replacedLimit.burst();
    if (replacedLimit.algorithm() != Algorithm.TOKEN_BUCKET) {
      settings.putIfAbsent(
          "algorithm",
          (reducesCapacity ? Algorithm.LEAKY_BUCKET : replacedLimit.algorithm()).toString());
    }
    if (reducesCapacity
        && NameMatcher.normalizeName(settings.getOrDefault("algorithm", "token"))
            .startsWith("token")) {
      settings.put("burst", Long.toString(replacedLimit.burst()));
    }
  }

  /**
   * Throws {@link ConfigurationException} if the limit uses a source that {@code capabilities} does
   * not support.
   */
  public static void requireSupportedSources(
      Map<String, String> settings, ExtractorCapabilities capabilities) {
    parse(settings, TopicLimits.DEFAULT_MAX_MESSAGE_BYTES, capabilities);
  }

  public static Limit parse(Map<String, String> settings, long largestRecordBytes) {
    return parse(settings, largestRecordBytes, ExtractorCapabilities.ALL);
  }

  private static Limit parse(
      Map<String, String> settings, long largestRecordBytes, ExtractorCapabilities capabilities) {
    SourceLocation location = SourceLocation.of("override");
    ConfigNode.Mapping node = ConfigNode.Mapping.empty(location);
    settings.forEach(
        (name, value) -> node.setValueByKey(name, new ConfigNode.Scalar(location, value)));
    ValidationErrors errors = new ValidationErrors();
    Limit limit = new LimitParser(node, capabilities, errors).parseLimit(largestRecordBytes);
    errors.throwIfAnyErrors();
    return requireNonNull(limit);
  }
}
