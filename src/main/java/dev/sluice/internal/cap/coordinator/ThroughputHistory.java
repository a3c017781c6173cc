package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.meter.CounterHistory;
import dev.sluice.policy.Health;
import java.util.HashMap;
import java.util.Map;

/** Records the events and cost that all partitions report as released, for the last two minutes. */
final class ThroughputHistory {
  private static final long RETENTION_MS = 2 * Health.Reading.MAX_AGE_MS;
  private static final long RATE_WINDOW_MS = 2000;
  private static final int SMOOTHING_EVENTS = 100;

  private record ReleasedTotals(double eventCount, double totalCost) {}

  /** A partition's last demand, from which its releases since then are extrapolated. */
  private record LastDemand(CapMessage.Demand demand, long receivedMs, long intervalMs) {}

  private final Map<Integer, LastDemand> lastDemandByPartition = new HashMap<>();
  private final CounterHistory<ReleasedTotals> history = new CounterHistory<>(RETENTION_MS);
  private double totalEvents;
  private double totalCost;
  private double meanCost;

  void recordDemand(CapMessage.Demand demand, long nowMs) {
    LastDemand previousDemand = lastDemandByPartition.get(demand.partition());
    lastDemandByPartition.put(
        demand.partition(),
        new LastDemand(
            demand,
            nowMs,
            Math.max(
                CapCoordinator.ROUND_MS,
                previousDemand == null ? 0 : demand.sentMs() - previousDemand.demand().sentMs())));
    totalEvents += (double) demand.releasedEvents();
    totalCost += (double) demand.releasedCost();
    if (demand.releasedEvents() > 0) {
      double weight =
          meanCost == 0
              ? 1
              : (double) demand.releasedEvents()
                  / (double) (demand.releasedEvents() + SMOOTHING_EVENTS);
      meanCost +=
          weight * ((double) demand.releasedCost() / (double) demand.releasedEvents() - meanCost);
    } else if (meanCost == 0 && demand.isLowOnTokens()) {
      meanCost = (double) demand.eventCost();
    }
  }

  void recordSample(long nowMs) {
    // Extrapolates each partition's releases to nowMs. Demand messages and rounds are not
    // synchronized, so a round may otherwise include zero or two messages of a partition.
    ReleasedTotals sum = new ReleasedTotals(totalEvents, totalCost);
    for (LastDemand lastDemand : lastDemandByPartition.values()) {
      double fraction =
          (double) Math.min(nowMs - lastDemand.receivedMs(), 2 * CapCoordinator.ROUND_MS)
              / (double) lastDemand.intervalMs();
      sum =
          new ReleasedTotals(
              sum.eventCount() + fraction * (double) lastDemand.demand().releasedEvents(),
              sum.totalCost() + fraction * (double) lastDemand.demand().releasedCost());
    }
    history.addSample(nowMs, sum);
  }

  double getMeanCost() {
    return meanCost > 0 ? meanCost : 1;
  }

  double getReleasedEventsAt(long atMs) {
    return history.getSampleCount() == 0 || atMs > history.getLastTimeMs()
        ? totalEvents
        : history.interpolateCounter(ReleasedTotals::eventCount, atMs);
  }

  double getCostPerSecond() {
    return history.getRatePerSecond(ReleasedTotals::totalCost, RATE_WINDOW_MS);
  }
}
