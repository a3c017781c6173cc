package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.policy.Policy;
import java.util.function.Function;

/**
 * Handles an event that the downstream has sent back: pauses its tenant, and dead-letters the event
 * after its last attempt or at {@code max-age}.
 *
 * @param defaultMaxAttempts applies to a policy that does not set {@code max-attempts}
 */
record RedeliveryHandler<E extends Event>(
    TenantStateRepository states,
    EventDispatcher<E> dispatcher,
    EventCounters counters,
    PartitionClock clock,
    Function<RawEvent, E> deserializer,
    int defaultMaxAttempts) {

  /** Returns true if the event is to be delivered again, and false if it was dead-lettered. */
  boolean handleSendBack(TenantState tenant, E event, ArrivalInfo arrival) {
    counters.recordSentBack(tenant);
    Policy policy = tenant.getPolicy();
    int attempt = event.origin().attempts();
    boolean isExhausted =
        attempt > (policy.maxAttempts() > 0 ? policy.maxAttempts() : defaultMaxAttempts);
    boolean isDeadLettered =
        isExhausted || arrival.getAgeMs(clock.getWallMs()) >= policy.maxAgeMs();
    // An explicit retry-after pauses the tenant even after the last attempt. The default backoff
    // only applies if the event will be delivered again.
    long pauseMs =
        isDeadLettered && arrival.retryAfterMs() == ArrivalInfo.UNSPECIFIED
            ? 0
            : arrival.computePauseMs(attempt);
    if (pauseMs > 0) {
      tenant.pauseAfterSendBack(clock.getWallMs() + pauseMs);
      states.markDirty(tenant);
    }
    if (isDeadLettered) {
      E lastDelivery = deserializer.apply(event.raw().withAttempts(attempt - 1));
      dispatcher.deadLetter(
          tenant,
          lastDelivery,
          isExhausted ? Reason.ATTEMPTS_EXHAUSTED : Reason.EXPIRED,
          tenant.createThrottleDetails(null));
    }
    return !isDeadLettered;
  }
}
