package dev.sluice.internal.engine.query;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.cap.StartTimeFairQueue;
import dev.sluice.internal.engine.hold.HoldDecision;
import dev.sluice.internal.engine.hold.HoldEvaluator;
import dev.sluice.internal.engine.hold.HoldScope;
import dev.sluice.internal.engine.metering.ShadowModeEvaluator;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policy;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Builds a {@link TenantReport}: the tenant's balances, what holds its events, and for how long.
 */
final class TenantReportBuilder {
  private static final int MAX_REPORTED_SUBKEYS = 5;
  private static final int NO_LIMIT = -1;

  private final PartitionClock clock;
  private final @Nullable StartTimeFairQueue fairQueue;
  private final HoldEvaluator holdEvaluator;
  private final HoldDecision decision = new HoldDecision();

  TenantReportBuilder(PartitionClock clock, @Nullable StartTimeFairQueue fairQueue) {
    this.clock = clock;
    this.fairQueue = fairQueue;
    holdEvaluator = new HoldEvaluator(clock, fairQueue);
  }

  TenantReport buildReport(TenantState tenant, int partition, TenantReport.@Nullable Rates rates) {
    TenantBacklog backlog = tenant.getBacklog();
    Hold hold = findHold(tenant, rates);
    long sendBackWaitMs = Math.max(0, tenant.getSendBackUntilMs() - clock.getWallMs());
    double capShare =
        fairQueue == null ? 0 : fairQueue.getFairShareRate() * tenant.getPolicy().weight();
    Long drainMs =
        backlog == null
            ? null
            : switch (hold) {
              case LIMIT, RETRY_TOPIC, NOTHING, SEND_BACK ->
                  (Long) (sendBackWaitMs + estimateDrainMs(tenant));
              case CAP ->
                  capShare > 0
                      ? (Long)
                          Math.max(estimateDrainMs(tenant), estimateCapDrainMs(backlog, capShare))
                      : null;
              case PAUSE, DEAD_LETTER, BLOCKED, PURGE, BREAKER -> null;
            };
    String plan = tenant.getPlan();
    TenantState.DeadLetterPause pause = tenant.getDeadLetterPause();
    return new TenantReport(
        tenant.getTenant().toEscapedName(),
        partition,
        tenant.getPolicy().name(),
        plan == null ? null : Tenant.of(plan).toEscapedName(),
        buildBalances(tenant, findBindingLimit(tenant, evaluateHold(tenant))),
        hold,
        pause == null ? null : pause.cause(),
        sendBackWaitMs > 0 ? sendBackWaitMs : null,
        hold == Hold.CAP ? capShare : null,
        backlog == null ? 0 : backlog.getEventCount(),
        backlog == null ? 0 : backlog.getSizeBytes(),
        backlog == null ? 0 : findOldestAgeMs(backlog),
        drainMs,
        rates,
        buildSubkeysReport(tenant),
        buildShadowReport(tenant));
  }

  /**
   * Returns what holds the tenant, as {@link HoldEvaluator} decides it. Two further cases are
   * reported, in which events are discarded instead of held: a purge in progress, and recent
   * rejections or drops of excess events.
   */
  Hold findHold(TenantState tenant, TenantReport.@Nullable Rates rates) {
    EventQueue defaultQueue = tenant.getQueue();
    if (defaultQueue != null && defaultQueue.isPurging()) {
      return Hold.PURGE;
    }
    Hold hold = evaluateHold(tenant).getHold();
    Policy policy = tenant.getPolicy();
    boolean isDiscardingExcess =
        policy.isLimited()
            && policy.excess() != Excess.RETRY
            && rates != null
            && rates.refused() > 0;
    return hold == Hold.NOTHING && isDiscardingExcess ? Hold.LIMIT : hold;
  }

  /** Returns the current hold of a backlog that had {@code storedHold} when it was paged out. */
  Hold applyBreaker(Hold storedHold) {
    boolean isPausedOrBlocked =
        storedHold != Hold.NOTHING && storedHold != Hold.LIMIT && storedHold != Hold.CAP;
    return fairQueue != null && fairQueue.isBreakerOpen() && !isPausedOrBlocked
        ? Hold.BREAKER
        : storedHold;
  }

  private HoldDecision evaluateHold(TenantState tenant) {
    holdEvaluator.evaluate(tenant, null, null, HoldScope.CAP, decision);
    return decision;
  }

  /**
   * Returns the index of the limit under which the backlog takes longest to drain or, on a tie, of
   * the limit with the lowest relative balance. No limit binds while the cap or a subkey limit
   * holds the tenant. A full limit binds only if the backlog waits for it and exceeds its capacity,
   * as with a leaky bucket between two ticks.
   */
  private static int findBindingLimit(TenantState tenant, HoldDecision hold) {
    boolean isHeldByLimit = hold.getHold() == Hold.LIMIT;
    if (hold.getScope() == HoldScope.CAP || (isHeldByLimit && hold.getScope() == HoldScope.QUEUE)) {
      return NO_LIMIT;
    }
    List<Limit> limits = tenant.getPolicy().limits();
    return IntStream.range(0, limits.size())
        .filter(i ->
            getBalance(tenant, i) < limits.get(i).burst()
                || (isHeldByLimit && estimateDrainMsUnderLimit(tenant, i) > 0))
        .boxed()
        .max(
            Comparator.<Integer>comparingLong(i -> estimateDrainMsUnderLimit(tenant, i))
                .thenComparingDouble(i -> -(double) getBalance(tenant, i) / limits.get(i).burst()))
        .orElse(NO_LIMIT);
  }

  private static List<TenantReport.Balance> buildBalances(TenantState tenant, int bindingIndex) {
    List<Limit> limits = tenant.getPolicy().limits();
    return IntStream.range(0, limits.size())
        .mapToObj(i ->
            new TenantReport.Balance(
                limits.get(i).toString(),
                Math.min(getBalance(tenant, i), limits.get(i).burst()),
                limits.get(i).burst(),
                i == bindingIndex))
        .toList();
  }

  private static long getBalance(RateLimitState state, int limitIndex) {
    return state.getBalances().getMeter(limitIndex).getBalance();
  }

  long findOldestAgeMs(TenantBacklog backlog) {
    return Math.max(0, clock.getMonotonicMs() - backlog.findOldestArrivalMs());
  }

  /** Returns the longest drain time under any limit of the tenant or of its waiting subkeys. */
  private static long estimateDrainMs(TenantState tenant) {
    return Stream.concat(
            Stream.of(tenant),
            tenant.getSubkeyQueues().stream().map(EventQueue::getTenantOrSubkeyState))
        .flatMapToLong(state ->
            IntStream.range(0, state.getPolicy().limits().size())
                .mapToLong(i -> estimateDrainMsUnderLimit(state, i)))
        .max()
        .orElse(0);
  }

  private static long estimateCapDrainMs(TenantBacklog backlog, double capShare) {
    double eventCost = backlog.getTenantState().getOrCreateFairQueueEntry().estimateEventCost();
    double queuedCost = (double) backlog.getEventCount() * eventCost;
    return (long) Math.min((double) Meter.MAX_WAIT_MS, 1000 * queuedCost / capShare);
  }

  private static long estimateDrainMsUnderLimit(RateLimitState state, int limitIndex) {
    Limit limit = state.getPolicy().limits().get(limitIndex);
    EventQueue queue = state.getQueue();
    long balance = getBalance(state, limitIndex);
    long deficit = queue == null ? 0 : queue.estimateQueuedCost(limit, limitIndex) - balance;
    if (deficit <= 0 || !limit.algorithm().isWindow()) {
      return limit.computeRefillMs(deficit);
    }
    // A window limit first frees the amount that was consumed in it, and then admits its full
    // amount in each period.
    long fullPeriods = (deficit - 1) / limit.burst();
    long firstAmount = Math.min(limit.burst(), balance + deficit - fullPeriods * limit.burst());
    long firstWaitMs = state.getBalances().getMeter(limitIndex).getWaitMs(firstAmount);
    return (firstWaitMs == 0 ? limit.rate().periodMs() : firstWaitMs)
        + limit.computeRefillMs(fullPeriods * limit.burst());
  }

  private static TenantReport.@Nullable Subkeys buildSubkeysReport(TenantState tenant) {
    Policy subkeyPolicy = tenant.getPolicy().ofSubkey();
    Collection<EventQueue> queues = tenant.getSubkeyQueues();
    if (tenant.getPolicy().getQueueSubkeySource() == null && queues.isEmpty()) {
      return null;
    }
    return new TenantReport.Subkeys(
        subkeyPolicy == null ? List.of() : describeLimits(subkeyPolicy),
        queues.size(),
        queues.stream()
            .sorted(Comparator.comparingLong(EventQueue::getEventCount).reversed())
            .limit(MAX_REPORTED_SUBKEYS)
            .<TenantReport.Subkey>mapMulti((queue, reports) -> {
              if (queue.getTenantOrSubkeyState() instanceof SubkeyState subkey) {
                reports.accept(
                    new TenantReport.Subkey(
                        subkey.getId().name().toEscapedName(), queue.getEventCount()));
              }
            })
            .toList());
  }

  private TenantReport.@Nullable Shadow buildShadowReport(TenantState tenant) {
    Policy shadowPolicy = tenant.getPolicy().shadow();
    if (shadowPolicy == null) {
      return null;
    }
    ShadowModeEvaluator shadow = tenant.getShadowEvaluator();
    return new TenantReport.Shadow(
        shadowPolicy.blocked() ? List.of("blocked") : describeLimits(shadowPolicy),
        shadow == null ? 0 : shadow.estimateWaitingEvents(clock.getWallMs()),
        shadow == null ? 0 : shadow.estimateDelayMs(clock.getWallMs()));
  }

  private static List<String> describeLimits(Policy policy) {
    return policy.limits().stream().map(Limit::toString).toList();
  }
}
