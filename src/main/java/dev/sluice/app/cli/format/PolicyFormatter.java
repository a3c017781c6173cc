package dev.sluice.app.cli.format;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Describes a policy's throughput bounds and excess handling for {@code sluice check}. */
public final class PolicyFormatter {
  private static final int MAX_LISTED_NAMES = 10;

  private PolicyFormatter() {}

  public static String describeTenants(Policy policy) {
    if (policy.isDefault()) {
      return "every tenant that no other policy lists";
    }
    String plans =
        "tenants on the plan"
            + (policy.plans().size() == 1 ? " " : "s ")
            + joinTruncated(policy.plans());
    if (policy.plans().isEmpty()) {
      return joinTruncated(policy.tenants());
    }
    return policy.tenants().isEmpty() ? plans : joinTruncated(policy.tenants()) + ", and " + plans;
  }

  private static String joinTruncated(List<String> names) {
    int omittedCount = names.size() - MAX_LISTED_NAMES;
    return names.stream()
        .limit(MAX_LISTED_NAMES)
        .collect(joining(", ", "", omittedCount > 0 ? " and " + omittedCount + " more" : ""));
  }

  /** Returns the description of {@code policy} as indented lines. */
  public static List<String> describePolicy(Policy policy) {
    List<String> lines = new ArrayList<>();
    Policy subkeyPolicy = policy.ofSubkey();
    Stream.concat(
            policy.limits().stream(),
            subkeyPolicy == null ? Stream.empty() : subkeyPolicy.limits().stream())
        .forEach(limit -> lines.add(describeLimit(limit)));
    if (policy.getQueueSubkeySource() != null) {
      lines.add(
          "Order is preserved within each value of "
              + policy.getQueueSubkeySource()
              + ", and no value blocks another.");
    }
    if (policy.blocked()) {
      lines.add("Blocked: new events are dead-lettered, and any backlog is held.");
    } else if (!policy.isLimited()) {
      lines.add("Unlimited: every event passes.");
    } else {
      lines.add(describeExcessHandling(policy));
    }
    MaxBacklog maxBacklog = policy.maxBacklog();
    if (!maxBacklog.equals(MaxBacklog.NONE)) {
      String bound =
          maxBacklog.bytes() == Long.MAX_VALUE
              ? formatEventCount(maxBacklog.events())
              : UnitParser.formatBytes(maxBacklog.bytes());
      lines.add("With " + bound + " waiting, newer events are dead-lettered.");
    }
    if (policy.maxAgeMs() != Long.MAX_VALUE) {
      lines.add(
          "An event that has waited "
              + UnitParser.formatMillis(policy.maxAgeMs())
              + " is dead-lettered.");
    }
    if (policy.pausesOnDeadLetter()) {
      lines.add("After a dead letter, the tenant is paused until it is resumed.");
    }
    if (policy.weight() != 1) {
      lines.add(
          "Under a cap, each tenant has "
              + DisplayFormat.formatDecimal(policy.weight())
              + " times the default share.");
    }
    if (policy.maxAttempts() > 0) {
      lines.add(describeMaxAttempts(policy.maxAttempts()));
    }
    List<Policy> shadowPolicies =
        Stream.of(policy.shadow(), subkeyPolicy == null ? null : subkeyPolicy.shadow())
            .filter(Objects::nonNull)
            .toList();
    if (!shadowPolicies.isEmpty()) {
      lines.add("In shadow mode (counted, not enforced):");
    }
    shadowPolicies.stream()
        .filter(shadow -> shadowPolicies.size() == 1 || shadow.isLimited())
        .forEach(shadow -> lines.addAll(describePolicy(shadow)));
    return lines.stream().map(line -> "  " + line).toList();
  }

  static String describeLimit(Limit limit) {
    return limit + ": " + describeThroughputBound(limit) + describeCostRules(limit);
  }

  public static List<String> describeRegistry(HttpEndpoint registry) {
    return List.of(
        "avro: and protobuf: fields are decoded with the schema registry at %s, %s. The registry was not contacted."
            .formatted(
                registry,
                registry.credentials() == null ? "without credentials" : "with credentials"),
        "  A payload that is corrupt, or whose schema the registry lacks, has no tenant and no valid cost.",
        "  While the registry is unavailable, an event with an uncached schema blocks all events.");
  }

  static String describeMaxAttempts(int maxAttempts) {
    return "An event that is sent back is dead-lettered after "
        + DisplayFormat.formatCount(maxAttempts, "attempt")
        + ".";
  }

  private static String describeThroughputBound(Limit limit) {
    Rate rate = limit.rate();
    String period = UnitParser.formatMillis(rate.periodMs());
    String amount = formatAmount(limit, rate.amount());
    BigDecimal burst = BigDecimal.valueOf(limit.burst());
    BigDecimal slack =
        rate.amount()
            .multiply(BigDecimal.valueOf(Limit.SLACK_MS))
            .divide(BigDecimal.valueOf(rate.periodMs()), MathContext.DECIMAL64);
    BigDecimal amountPerPeriodWithSlack = rate.amount().add(slack);
    return switch (limit.algorithm()) {
      case TOKEN_BUCKET ->
          "%s at once, then %s every %s. At most %s in any %3$s."
              .formatted(
                  formatAmount(limit, burst),
                  amount,
                  period,
                  formatAmountRoundedDown(limit, burst.add(amountPerPeriodWithSlack)));
      case LEAKY_BUCKET ->
          "%s every %s, evenly paced. At most %s in any %2$s."
              .formatted(
                  amount,
                  period,
                  limit.countsEvents()
                      ? formatAmountRoundedDown(limit, burst.add(amountPerPeriodWithSlack))
                      : "one event plus "
                          + formatAmountRoundedDown(limit, amountPerPeriodWithSlack));
      case FIXED_WINDOW ->
          "at most %s in each %s of the UTC clock, so up to %s across a boundary."
              .formatted(amount, period, formatAmount(limit, burst.add(burst)));
      case SLIDING_WINDOW, SLIDING_LOG -> "at most %s in any %s.".formatted(amount, period);
    };
  }

  private static String describeCostRules(Limit limit) {
    if (limit.countsEvents()) {
      return "";
    }
    String tooLarge =
        " An event above "
            + formatAmount(limit, BigDecimal.valueOf(limit.maxCost()))
            + " is dead-lettered.";
    OptionalLong defaultCost = limit.cost().whenMissing();
    if (defaultCost.isPresent()) {
      return tooLarge + " A missing cost counts as " + defaultCost.getAsLong() + ".";
    }
    return limit.cost().toString().contains(":")
        ? tooLarge + " An event with no cost is dead-lettered."
        : tooLarge;
  }

  private static String describeExcessHandling(Policy policy) {
    String excessAction =
        switch (policy.excess()) {
          case RETRY -> "goes through the retry topic and is released in order.";
          case REJECT -> "is dead-lettered, with a retry-after.";
          case DROP -> "is dropped and counted.";
        };
    return switch (policy.waitInPlace()) {
      case WaitInPlace.Count count ->
          "Up to %s may wait in place. A further event %s"
              .formatted(formatEventCount(count.events()), excessAction);
      case WaitInPlace.Time time when time.equals(WaitInPlace.UNLIMITED) ->
          "An over-limit event waits in place, with no time limit.";
      case WaitInPlace.Time time when time.equals(WaitInPlace.NONE) ->
          "An over-limit event " + excessAction;
      case WaitInPlace.Time time ->
          "An over-limit event waits in place for up to %s. An event that would wait longer %s"
              .formatted(UnitParser.formatMillis(time.millis()), excessAction);
    };
  }

  private static String formatAmountRoundedDown(Limit limit, BigDecimal amount) {
    return formatAmount(limit, amount.setScale(0, RoundingMode.FLOOR));
  }

  private static String formatAmount(Limit limit, BigDecimal amount) {
    if (limit.rate().inBytes() || limit.cost().equals(Cost.BYTES)) {
      String compactText = UnitParser.formatBytes(amount.longValue());
      return compactText.matches("\\d{1,4}\\D+") ? compactText : formatWithUnit(amount, "byte");
    }
    return formatWithUnit(amount, limit.countsEvents() ? "event" : "unit");
  }

  private static String formatEventCount(long count) {
    return DisplayFormat.formatCount(count, "event");
  }

  private static String formatWithUnit(BigDecimal amount, String unit) {
    return String.format(
        Locale.ROOT,
        "%,." + Math.max(0, amount.scale()) + "f %s",
        amount,
        amount.compareTo(BigDecimal.ONE) == 0 ? unit : unit + "s");
  }
}
