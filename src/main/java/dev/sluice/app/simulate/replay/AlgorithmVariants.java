package dev.sluice.app.simulate.replay;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Policies;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Derives one scenario per algorithm from a baseline, preserving each limit's mean rate. */
public final class AlgorithmVariants {
  private static final long MIN_WINDOW_MS = 1000;

  private final Algorithm algorithm;
  private final long largestRecordBytes;
  private final Set<String> notes = new LinkedHashSet<>();

  private AlgorithmVariants(Algorithm algorithm, long largestRecordBytes) {
    this.algorithm = algorithm;
    this.largestRecordBytes = largestRecordBytes;
  }

  /**
   * Returns one scenario per algorithm. An algorithm that rejects one of the rates is omitted, with
   * a note on the first scenario.
   */
  public static List<SimulationScenario> createScenarios(
      SimulationScenario baseline, long largestRecordBytes) {
    List<SimulationScenario> scenarios = new ArrayList<>();
    List<String> omissionNotes = new ArrayList<>();
    for (Algorithm algorithm : Algorithm.values()) {
      try {
        scenarios.add(
            new AlgorithmVariants(algorithm, largestRecordBytes).applyAlgorithm(baseline));
      } catch (IllegalArgumentException e) {
        omissionNotes.add(algorithm + " is omitted: " + e.getMessage() + ".");
      }
    }
    SimulationScenario first = scenarios.getFirst();
    scenarios.set(0, first.createVariant(first.name(), first.policies(), omissionNotes));
    return scenarios;
  }

  private SimulationScenario applyAlgorithm(SimulationScenario baseline) {
    Policies policies =
        Policies.of(
            baseline.policies().all().stream()
                .map(policy -> policy.mapLimits(this::applyAlgorithm))
                .toList());
    return baseline.createVariant(algorithm.toString(), policies, notes);
  }

  private Limit applyAlgorithm(Limit limit) {
    if (limit.algorithm() == algorithm) {
      return limit;
    }
    Rate rate = algorithm.isWindow() ? toWindowRate(limit.rate()) : limit.rate();
    Limit variant =
        new Limit(
            algorithm,
            rate,
            Limit.getDefaultBurst(rate, limit.cost(), largestRecordBytes),
            limit.cost());
    return limit.per() == null ? variant : variant.per(limit.per());
  }

  /**
   * Scales {@code rate} by the smallest multiplier that gives an integer amount and a period of at
   * least {@link #MIN_WINDOW_MS}.
   */
  private Rate toWindowRate(Rate rate) {
    for (long multiplier = 1; ; multiplier++) {
      BigDecimal amount =
          rate.amount().multiply(BigDecimal.valueOf(multiplier)).stripTrailingZeros();
      if (amount.scale() <= 0 && multiplier * rate.periodMs() >= MIN_WINDOW_MS) {
        Rate window = new Rate(amount, multiplier * rate.periodMs(), rate.inBytes());
        if (multiplier > 1) {
          notes.add("For window algorithms, " + rate + " is scaled to " + window + ".");
        }
        return window;
      }
    }
  }
}
