package dev.sluice.app.config.parse;

import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.extract.ExtractorChain;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Parses one entry of a policy's {@code limits}, or the downstream cap. */
final class LimitParser {
  private final ConfigSection section;
  private final boolean isCap;
  private final ExtractorSpecParser sourceParser;
  private final ValidationErrors errors;

  LimitParser(ConfigNode node, ExtractorCapabilities capabilities, ValidationErrors errors) {
    this(new ConfigSection(node, "a limit", ConfigKeys.LIMIT, errors), false, capabilities, errors);
  }

  /**
   * Creates a parser for one limit. If {@code isCap} is true, {@code section} is the {@code
   * downstream} section, which has no {@code algorithm} because a cap is always a token bucket.
   */
  LimitParser(
      ConfigSection section,
      boolean isCap,
      ExtractorCapabilities capabilities,
      ValidationErrors errors) {
    sourceParser = new ExtractorSpecParser(capabilities, errors);
    this.section = section;
    this.isCap = isCap;
    this.errors = errors;
  }

  /**
   * Returns whether the limit itself has {@code mode: shadow}. Reports an error for {@code mode:
   * enforce} inside a shadow policy.
   */
  boolean isShadow(@Nullable EnforcementMode policyMode) {
    EnforcementMode mode = EnforcementMode.of(section);
    if (mode == EnforcementMode.ENFORCE && policyMode == EnforcementMode.SHADOW) {
      section.reportError(
          "mode",
          "the entire policy is in shadow mode. Move `mode: shadow` to the limits that must not be enforced");
    }
    return mode == EnforcementMode.SHADOW;
  }

  /**
   * Returns the parsed limit, or null after reporting a validation error that prevents its
   * construction.
   */
  @Nullable Limit parseLimit(long largestRecordBytes) {
    ConfigNode rateNode =
        section.reportIfMissing("rate", "a limit needs a rate, such as `rate: 100/s`");
    Rate rate = section.parseSetting("rate", Rate::parse);
    Algorithm algorithm =
        section.hasSetting("algorithm")
            ? section.parseSetting(
                "algorithm", text -> NameMatcher.parseEnum(text, Algorithm.values()))
            : Algorithm.TOKEN_BUCKET;
    Cost cost = parseCost(rate);
    boolean countsEvents = cost != null && cost.sources().equals(Cost.EVENTS.sources());
    Long burst = section.parseSetting("burst", text -> parseBurst(text, countsEvents));
    if (algorithm != null
        && algorithm != Algorithm.TOKEN_BUCKET
        && section.getSetting("burst") != null) {
      section.reportError(
          "burst", "applies only to token-bucket, not to " + algorithm + ". Remove it");
    }
    ConfigNode perNode = section.getSetting("per");
    String per =
        sourceParser
            .parseOptionalSources(perNode, "per")
            .map(ExtractorChain::toString)
            .orElse(null);
    if (rateNode == null || rate == null || algorithm == null || cost == null) {
      return null;
    }
    if (rate.inBytes() && countsEvents) {
      section.reportError("cost", "the rate is in bytes. Remove the cost, or the rate's unit");
    }
    long amount = Math.max(1, rate.amount().longValue());
    if (rate.periodMs() > 1000
        && !section.hasSetting("algorithm")
        && !section.hasSetting("burst")) {
      section.reportError(
          "rate",
          isCap
              ? "%s does not specify how much may pass at once. Add a `burst`, such as 1 for an even rate"
                  .formatted(rate)
              : describeAmbiguousRate(rate, amount));
    }
    long capacity = burst != null ? burst : Limit.getDefaultBurst(rate, cost, largestRecordBytes);
    Limit limit =
        errors.tryParse(
            rateNode.location(), "rate", () -> new Limit(algorithm, rate, capacity, cost));
    if (limit == null || perNode == null) {
      return limit;
    }
    return per == null ? null : errors.tryParse(perNode.location(), "per", () -> limit.per(per));
  }

  private @Nullable Cost parseCost(@Nullable Rate rate) {
    ConfigNode node = section.getSetting("cost");
    Long defaultCost =
        section.parseSetting(
            "default-cost", text -> UnitParser.toLong(UnitParser.parseQuantity(text)));
    List<String> costSources =
        node != null
            ? sourceParser.parseCostSources(node)
            : rate != null ? Limit.getDefaultCost(rate).sources() : List.of();
    if (costSources.isEmpty()) {
      return null;
    }
    if (defaultCost != null && costSources.stream().noneMatch(source -> source.contains(":"))) {
      section.reportError(
          "default-cost", "only a cost from a header or a field can be missing. Remove it");
    }
    OptionalLong fallback =
        defaultCost == null ? OptionalLong.empty() : OptionalLong.of(defaultCost);
    return errors.tryParse(section.getLocation(), "cost", () -> new Cost(costSources, fallback));
  }

  private static long parseBurst(String text, boolean countsEvents) {
    UnitParser.Quantity burst = UnitParser.parseQuantity(text);
    if (burst.inBytes() && countsEvents) {
      throw new IllegalArgumentException(
          "\""
              + text
              + "\" is in bytes, but the limit counts events. Use the same unit for rate and burst");
    }
    return Limit.validateBurst(UnitParser.toLong(burst));
  }

  private static String describeAmbiguousRate(Rate rate, long amount) {
    String formattedAmount =
        rate.inBytes() ? UnitParser.formatBytes(amount) : Long.toString(amount);
    return ("%s is ambiguous. For at most %s in any %s, add `algorithm: sliding-window`."
            + " For %2$s at once and then that rate, so up to twice as much in one period,"
            + " add `burst: %2$s`")
        .formatted(rate, formattedAmount, UnitParser.formatMillis(rate.periodMs()));
  }
}
