package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.stats.HeavyHitterTracker;
import dev.sluice.internal.engine.stats.TenantRateWindow;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import org.jspecify.annotations.Nullable;

/**
 * Counts a partition's events by policy, and the events of its busiest tenants by second. The
 * counts are not stored.
 */
final class EventCounters {
  private final Counts counts = new Counts();
  private final HeavyHitterTracker heavyHitters = new HeavyHitterTracker();
  private final PartitionClock clock;

  EventCounters(PartitionClock clock) {
    this.clock = clock;
  }

  /** Returns the live counts, which accumulate until the caller clears them. */
  Counts getCounts() {
    return counts;
  }

  HeavyHitterTracker getHeavyHitters() {
    return heavyHitters;
  }

  void recordOffered(TenantState tenant) {
    tenant.countEventInTracker(heavyHitters, clock.getMonotonicSecond());
    increment(tenant, Count.OFFERED, TenantRateWindow.OFFERED);
  }

  void recordReleased(TenantState tenant, long delayedMs) {
    if (delayedMs == EventSink.NOT_DELAYED) {
      increment(tenant, Count.PASSED, TenantRateWindow.RELEASED);
      return;
    }
    // A release counts as activity, so that a tenant that drains a backlog stays tracked after it
    // has stopped sending.
    tenant.countEventInTracker(heavyHitters, clock.getMonotonicSecond());
    increment(tenant, Count.DELAYED, TenantRateWindow.RELEASED);
    counts.addDelay(delayedMs);
  }

  void recordRetried(TenantState tenant) {
    tenant.resolvePolicyCounts(counts).add(Count.RETRIED);
  }

  void recordSentBack(TenantState tenant) {
    tenant.resolvePolicyCounts(counts).add(Count.SENT_BACK);
  }

  void recordDropped(TenantState tenant) {
    increment(tenant, Count.DROPPED, TenantRateWindow.REJECTED);
  }

  void recordShadowOutcome(TenantState tenant, Count outcome) {
    increment(tenant, outcome, TenantRateWindow.WOULD_HOLD);
  }

  /** Counts a dead letter. If {@code tenant} is null, it also counts the event as offered. */
  void recordDeadLettered(@Nullable TenantState tenant, @Nullable Policy policy, Reason reason) {
    counts.addDeadLetter(reason);
    if (tenant != null) {
      increment(tenant, Count.DEAD_LETTERED, TenantRateWindow.REJECTED);
      return;
    }
    Counts.OfPolicy policyCounts = counts.of(policy == null ? Counts.NO_POLICY : policy.name());
    policyCounts.add(Count.OFFERED);
    policyCounts.add(Count.DEAD_LETTERED);
  }

  private void increment(TenantState tenant, Count count, int windowCounter) {
    tenant.resolvePolicyCounts(counts).add(count);
    TenantRateWindow window = tenant.findPerSecondCounts();
    if (window != null) {
      window.increment(windowCounter, clock.getMonotonicSecond());
    }
  }
}
