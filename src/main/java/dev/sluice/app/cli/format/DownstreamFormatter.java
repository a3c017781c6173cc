package dev.sluice.app.cli.format;

import dev.sluice.app.config.DownstreamSettings;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.policy.Adaptation;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Policy;
import java.util.ArrayList;
import java.util.List;

/** Describes the {@code downstream} section for {@code sluice check}. */
public final class DownstreamFormatter {
  private DownstreamFormatter() {}

  /** Returns indented lines, or an empty list if every setting has its default value. */
  public static List<String> describeDownstream(DownstreamSettings settings) {
    List<String> lines = new ArrayList<>();
    String lagDescription = "the lag of group " + settings.consumerGroup().orElse("");
    String query = settings.query().map(DownstreamSettings.PrometheusQuery::toString).orElse("");
    Downstream downstream = settings.protection().orElse(Downstream.uncapped());
    if (downstream.cap() != null) {
      lines.add(PolicyFormatter.describeLimit(downstream.cap()));
    }
    if (downstream.warmUpMs() > 0) {
      lines.add(
          "During warm-up, the cap rises from a third to its full rate in "
              + UnitParser.formatMillis(downstream.warmUpMs())
              + ".");
    }
    if (downstream.adaptation() != null) {
      lines.add(describeAdaptation(downstream.adaptation(), lagDescription, query));
    }
    if (downstream.maxLag() != null) {
      lines.add(
          "The circuit breaker holds all events when %s exceeds %s."
              .formatted(lagDescription, DisplayFormat.formatCount(downstream.maxLag(), "event")));
    }
    if (downstream.trip() != null) {
      lines.add(
          "The circuit breaker holds all events when %s exceeds %s."
              .formatted(query, DisplayFormat.formatDecimal(downstream.trip())));
    }
    if (settings.maxAttempts() != Policy.DEFAULT_MAX_ATTEMPTS) {
      lines.add(PolicyFormatter.describeMaxAttempts(settings.maxAttempts()));
    }
    return lines.stream().map(line -> "  " + line).toList();
  }

  private static String describeAdaptation(
      Adaptation adaptation, String lagDescription, String query) {
    return switch (adaptation) {
      case Adaptation.ToLag toLag ->
          "The cap adapts down to %s, to keep %s at %s."
              .formatted(
                  toLag.min(), lagDescription, DisplayFormat.formatCount(toLag.target(), "event"));
      case Adaptation.ToLoad toLoad ->
          "The cap decreases, down to %s, while %s is above %s, and increases while it is below %s."
              .formatted(
                  toLoad.min(),
                  query,
                  DisplayFormat.formatDecimal(toLoad.high()),
                  DisplayFormat.formatDecimal(toLoad.low()));
    };
  }
}
