package dev.sluice.internal.engine;

import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.meter.Meter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Completes the events that stored formats 1 to 4 left on the retry topic: it returns them to their
 * queues, and detects lost ones. A Kafka partition preserves order, so a ticket is lost if a later
 * ticket or this owner's probe returns before it. A timeout alone never marks a ticket as lost.
 */
final class InFlightRetryTracker {
  private static final long PROBE_INTERVAL_MS = 5000;

  /** The cause that is stored and reported when lost retry records pause a tenant. */
  private static final String LOST_CAUSE = "lost";

  private final TenantStateRepository states;
  private final EventSink<?> sink;
  private final DueTimeQueue dueQueues;
  private final PartitionClock clock;
  private final PartitionMetadata metadata;
  private final DeadLetterPauseTracker pauseTracker;
  private final long probeId;
  private final Map<Long, EventQueue> queuesById = new HashMap<>();
  private long nextProbeMs;

  InFlightRetryTracker(
      TenantStateRepository states,
      EventSink<?> sink,
      DueTimeQueue dueQueues,
      PartitionClock clock,
      PartitionMetadata metadata,
      DeadLetterPauseTracker pauseTracker,
      long probeId) {
    this.states = states;
    this.sink = sink;
    this.dueQueues = dueQueues;
    this.clock = clock;
    this.metadata = metadata;
    this.pauseTracker = pauseTracker;
    this.probeId = probeId;
    states
        .getBacklogs()
        .streamQueues()
        .filter(EventQueue::hasInFlightTickets)
        .forEach(queue -> queuesById.put(queue.getId(), queue));
    this.nextProbeMs = clock.getMonotonicMs();
  }

  /**
   * Appends an event from the retry topic to its queue. Returns false, and counts the record as
   * ignored, if its ticket is not in flight.
   */
  boolean onRetryReturned(RetryTicket ticket, RawEvent event) {
    EventQueue queue = queuesById.get(ticket.backlogId());
    if (queue == null || !queue.isInFlight(ticket)) {
      metadata.countIgnored();
      return false;
    }
    // The ticket is untrusted input, and the event's age is computed from arrivedMs.
    long arrivedMs = Math.clamp(ticket.arrivedMs(), 0, clock.getMonotonicMs() + Meter.MAX_WAIT_MS);
    onTicketsResolved(queue, queue.appendReturned(event, ticket.number(), arrivedMs));
    return true;
  }

  void onProbeReturned(long returnedId) {
    if (returnedId == probeId) {
      List.copyOf(queuesById.values())
          .forEach(queue -> onTicketsResolved(queue, queue.markInFlightTicketsLost()));
    }
  }

  private void onTicketsResolved(EventQueue queue, long lostCount) {
    if (lostCount > 0) {
      TenantState tenant = queue.getTenantState();
      metadata.countLost(lostCount);
      sink.onEventsLost(tenant.getTenant(), lostCount);
      pauseTracker.pauseAfterUndeliveredEvent(tenant, LOST_CAUSE);
      states.markDirty(tenant);
      queue.getTenantOrSubkeyState().invalidateWallClockSchedule();
    }
    if (!queue.hasInFlightTickets()) {
      queuesById.remove(queue.getId());
    }
    states.markDirty(queue.getTenantOrSubkeyState());
    dueQueues.scheduleUnlessPending(queue, clock.getMonotonicMs());
  }

  /**
   * Returns the monotonic time of the next probe, or {@link PartitionClock#NEVER}. A probe is
   * repeated until it returns, because the retry topic may be deleted.
   *
   * @param needsOwnershipConfirmation whether to send a probe even if no ticket is in flight
   */
  long getNextProbeMs(boolean needsOwnershipConfirmation) {
    return needsOwnershipConfirmation || !queuesById.isEmpty() ? nextProbeMs : PartitionClock.NEVER;
  }

  void sendProbeIfDue(boolean needsOwnershipConfirmation) {
    if (getNextProbeMs(needsOwnershipConfirmation) <= clock.getMonotonicMs()) {
      nextProbeMs = clock.getMonotonicMs() + PROBE_INTERVAL_MS;
      sink.sendProbe(probeId);
    }
  }
}
