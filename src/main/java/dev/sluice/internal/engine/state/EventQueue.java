package dev.sluice.internal.engine.state;

import dev.sluice.internal.engine.metering.EventCosts;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.SegmentedQueue;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The waiting events of one tenant or one subkey, in arrival order.
 *
 * <p>Stored formats 1 to 4 kept an excess event only on the retry topic, with a {@link
 * RetryTicket}, until it was read back. A queue from those formats may therefore have events in
 * flight, and events that have returned. Every other event records the number after the last ticket
 * that was issued before it, and becomes the head only after all lower tickets are released or
 * lost.
 */
public final class EventQueue extends DueTimeQueue.DueTimeEntry {
  /** The number of events over which the moving average of the costs is taken. */
  private static final int COST_SMOOTHING_EVENTS = 64;

  private static final byte IN_PLACE_QUEUE_TYPE = 0;
  private static final byte RETURNED_QUEUE_TYPE = 1;

  private final long id;
  private final RateLimitState owner;
  private final TenantBacklog backlog;
  private final BacklogIndex index;
  private final SegmentedQueue inPlaceEvents;
  private final SegmentedQueue returnedEvents;

  /** The heap size that {@link BacklogIndex} counted for this queue when it was added. */
  int indexedHeapBytes;

  private long eventCount;
  private long sizeBytes;
  private long inFlightBytes;
  private long nextTicket;

  /**
   * The lowest ticket number that may still be on the retry topic. Every lower ticket has returned
   * or is lost.
   */
  private long firstInFlightTicket;

  private boolean isHeadInFlight;

  /**
   * The monotonic arrival time of the head event. While the head event is in flight on the retry
   * topic, this is the arrival time of the previous head event.
   */
  private long headArrivedMs = PartitionClock.NEVER;

  /** Events that arrived up to this monotonic time are purged. 0 if there was no purge. */
  private long purgedUpToMs;

  private boolean isBlockedExternally;

  /**
   * The moving average of an event's cost, for each limit whose cost is not simply the event count.
   */
  private double @Nullable [] meanCosts;

  EventQueue(long id, RateLimitState owner, TenantBacklog backlog, BacklogIndex index) {
    this.id = id;
    this.owner = owner;
    this.backlog = backlog;
    this.index = index;
    inPlaceEvents = new SegmentedQueue(index.getSegmentStore(), id, IN_PLACE_QUEUE_TYPE);
    returnedEvents = new SegmentedQueue(index.getSegmentStore(), id, RETURNED_QUEUE_TYPE);
  }

  public long getId() {
    return id;
  }

  /**
   * Returns the state that this queue belongs to: the tenant's for a default queue, and the
   * subkey's for a subkey queue.
   */
  public RateLimitState getTenantOrSubkeyState() {
    return owner;
  }

  /** Returns the subkey that owns this queue, or null for a tenant's default queue. */
  public @Nullable SubkeyState getSubkeyState() {
    return owner instanceof SubkeyState subkey ? subkey : null;
  }

  public TenantState getTenantState() {
    return backlog.getTenantState();
  }

  public TenantBacklog getBacklog() {
    return backlog;
  }

  public boolean isDefaultQueue() {
    return owner instanceof TenantState;
  }

  /** Returns the number of events in this queue. */
  public long getEventCount() {
    return eventCount;
  }

  long getSizeBytes() {
    return sizeBytes;
  }

  /**
   * Returns the number of waiting events that will be charged to this queue's tenant or subkey. For
   * a tenant, that includes the events in its subkey queues.
   */
  public long getEventCountIncludingSubkeys() {
    return isDefaultQueue() ? backlog.getEventCount() : eventCount;
  }

  /** Returns whether the queue is unused. A default queue is in use while a subkey queue exists. */
  public boolean canClose() {
    return eventCount <= 0 && !(isDefaultQueue() && backlog.hasSubkeyQueues());
  }

  /**
   * Records that the cap, a send-back or a serde outage has held this queue. Its length then does
   * not show that its tenant or subkey exceeds a limit.
   */
  public void markBlockedExternally() {
    isBlockedExternally = true;
  }

  boolean isBlockedExternally() {
    return isBlockedExternally;
  }

  /**
   * Appends an event that waits since the monotonic time {@code arrivedMs}.
   *
   * @param pendingRetry the details of the event's retry record if that is deferred, or null
   */
  public void append(
      RawEvent event, long eventBytes, long arrivedMs, @Nullable ExcessDetails pendingRetry) {
    boolean hadPendingRetries = hasPendingRetries();
    inPlaceEvents.append(nextTicket, registerArrival(arrivedMs), pendingRetry, event);
    addToTotals(1, eventBytes);
    if (pendingRetry != null && !hadPendingRetries) {
      index.updatePendingRetries(this);
    }
  }

  public boolean hasPendingRetries() {
    return inPlaceEvents.hasPendingRetries();
  }

  /** Passes the pending retries of one segment to {@code writer}, in order. One must be pending. */
  public void takePendingRetries(BiConsumer<RawEvent, ExcessDetails> writer) {
    inPlaceEvents.takePendingRetries(writer);
    index.updatePendingRetries(this);
  }

  /**
   * Returns the arrival time to store for a new event. It is always later than the last purge, so
   * that the event is not purged.
   */
  private long registerArrival(long nowMs) {
    long arrivedMs = Math.max(nowMs, purgedUpToMs + 1);
    headArrivedMs = eventCount == 0 ? arrivedMs : headArrivedMs;
    return arrivedMs;
  }

  void purge(long nowMs) {
    purgedUpToMs = registerArrival(nowMs);
  }

  long getPurgedUpToMs() {
    return purgedUpToMs;
  }

  /** Returns the monotonic arrival time of the head event, or {@link PartitionClock#NEVER}. */
  long getHeadArrivedMs() {
    return eventCount == 0 ? PartitionClock.NEVER : headArrivedMs;
  }

  /**
   * Returns whether the head event arrived before a purge command, and so must still be
   * dead-lettered.
   */
  public boolean isPurging() {
    return headArrivedMs <= purgedUpToMs;
  }

  /**
   * Updates the moving average of the cost under each limit of this queue's tenant or subkey with
   * one event's costs.
   */
  public void updateMeanCosts(EventCosts eventCosts) {
    List<Limit> limits = owner.getPolicy().limits();
    long[] costs = owner.selectCosts(eventCosts);
    for (int i = 0; i < limits.size(); i++) {
      if (!limits.get(i).countsEvents()) {
        if (meanCosts == null || meanCosts.length != limits.size()) {
          meanCosts = Arrays.stream(costs, 0, limits.size()).asDoubleStream().toArray();
        }
        meanCosts[i] += (costs[i] - meanCosts[i]) / COST_SMOOTHING_EVENTS;
      }
    }
  }

  /**
   * Returns the total cost of the waiting events under one limit of this queue's tenant or subkey.
   * It is exact for a limit on events or bytes, and otherwise an estimate.
   */
  public long estimateQueuedCost(Limit limit, int limitIndex) {
    if (limit.countsEvents()) {
      return getEventCountIncludingSubkeys();
    }
    if (limit.cost().sources().equals(Cost.BYTES.sources())) {
      return isDefaultQueue() ? backlog.getSizeBytes() : sizeBytes;
    }
    return meanCosts == null || limitIndex >= meanCosts.length
        ? 0
        : (long)
            Math.min(
                (double) Meter.MAX_AMOUNT, getEventCountIncludingSubkeys() * meanCosts[limitIndex]);
  }

  public boolean hasInFlightTickets() {
    return firstInFlightTicket < nextTicket;
  }

  public boolean isInFlight(RetryTicket ticket) {
    return ticket.number() >= firstInFlightTicket && ticket.number() < nextTicket;
  }

  /**
   * Appends an event that has returned from the retry topic. Its ticket must be {@linkplain
   * #isInFlight in flight}.
   *
   * @return the number of earlier in-flight tickets, which this event proves to be lost
   */
  public long appendReturned(RawEvent event, long ticketNumber, long arrivedMs) {
    returnedEvents.append(ticketNumber, arrivedMs, null, event);
    inFlightBytes -= event.getSizeBytes();
    long lostCount = ticketNumber - firstInFlightTicket;
    markTicketsLostBelow(ticketNumber + 1, lostCount);
    return lostCount;
  }

  /** Marks the in-flight tickets as lost, and returns their number. */
  public long markInFlightTicketsLost() {
    long lostCount = nextTicket - firstInFlightTicket;
    markTicketsLostBelow(nextTicket, lostCount);
    return lostCount;
  }

  private void markTicketsLostBelow(long ticketNumber, long lostCount) {
    firstInFlightTicket = ticketNumber;
    addToTotals(-lostCount, 0);
    // The size of the lost events is known only when no other event is in flight on the retry
    // topic.
    if (firstInFlightTicket == nextTicket) {
      addToTotals(0, -inFlightBytes);
      inFlightBytes = 0;
    }
  }

  /**
   * Returns the head event, or null if it is in flight or the queue is empty. May read the store.
   */
  public SegmentedQueue.@Nullable QueuedEvent peekHead() {
    SegmentedQueue.QueuedEvent returned = returnedEvents.peek();
    SegmentedQueue.QueuedEvent inPlace = inPlaceEvents.peek();
    boolean isInPlaceFirst =
        inPlace != null
            && inPlace.ticket() <= (returned == null ? firstInFlightTicket : returned.ticket());
    SegmentedQueue.QueuedEvent head = isInPlaceFirst ? inPlace : returned;
    isHeadInFlight = head == null;
    if (head != null) {
      headArrivedMs = head.arrivedMs();
    }
    return head;
  }

  /** Returns whether the head event was in flight at the last {@link #peekHead}. Reads nothing. */
  public boolean isHeadInFlight() {
    return eventCount > 0 && isHeadInFlight;
  }

  /**
   * Removes the entry that {@link #peekHead} has just returned.
   *
   * @return the details of the event's retry record if that is pending, and otherwise null
   */
  @SuppressWarnings("ReferenceEquality") // Identifies the queue that returned the entry.
  public @Nullable ExcessDetails removeHead(SegmentedQueue.QueuedEvent head, long eventBytes) {
    ExcessDetails pendingRetry =
        (inPlaceEvents.peek() == head ? inPlaceEvents : returnedEvents).removeHead(head);
    addToTotals(-1, -eventBytes);
    if (pendingRetry != null && !hasPendingRetries()) {
      index.updatePendingRetries(this);
    }
    return pendingRetry;
  }

  private void addToTotals(long deltaEvents, long deltaBytes) {
    eventCount += deltaEvents;
    sizeBytes += deltaBytes;
    backlog.addToTotals(deltaEvents, deltaBytes);
    backlog.recordUse();
    index.addToTotals(0, deltaEvents, deltaBytes);
  }

  public void unloadSegmentsIfOverBudget() {
    if (index.getSegmentStore().exceedsLoadedLimit()) {
      unloadSegments();
    }
  }

  void unloadSegments() {
    inPlaceEvents.unloadHeadSegment();
    returnedEvents.unloadHeadSegment();
  }

  /** Writes the newly appended events to the backlog store. Call it before {@link #write}. */
  void flushSegments() {
    inPlaceEvents.flush();
    returnedEvents.flush();
  }

  void write(ByteWriter out) {
    out.writeVarLong(id).writeVarLong(nextTicket).writeVarLong(firstInFlightTicket);
    out.writeVarLong(eventCount).writeVarLong(sizeBytes).writeVarLong(inFlightBytes);
    inPlaceEvents.encodeHeadAndTail(out);
    returnedEvents.encodeHeadAndTail(out);
    inPlaceEvents.encodePendingRetries(out);
  }

  /**
   * Decodes a queue from the fields that {@link #write} encodes. The caller has already read the
   * queue's id.
   */
  void decodeAfterQueueId(ByteReader in) {
    nextTicket = in.readVarLong();
    firstInFlightTicket = in.readVarLong();
    eventCount = in.readVarLong();
    sizeBytes = in.readVarLong();
    backlog.addToTotals(eventCount, sizeBytes);
    inFlightBytes = in.readVarLong();
    inPlaceEvents.decodeHeadAndTail(in);
    returnedEvents.decodeHeadAndTail(in);
    if (in.hasVersionAtLeast(ByteWriter.VERSION_5)) {
      inPlaceEvents.decodePendingRetries(in);
    }
  }

  void restorePurgedUpToMs(long storedPurgedUpToMs) {
    purgedUpToMs = storedPurgedUpToMs;
  }

  /**
   * Encodes the fields that only a paged backlog stores. A resident backlog loses them in a
   * takeover.
   */
  void writePagedFields(ByteWriter out) {
    out.writeVarLong(headArrivedMs)
        .writeBoolean(isBlockedExternally)
        .writeVarLong(meanCosts == null ? 0 : meanCosts.length);
    if (meanCosts != null) {
      Arrays.stream(meanCosts).forEach(out::writeDouble);
    }
  }

  void readPagedFields(ByteReader in) {
    headArrivedMs = in.readVarLong();
    isBlockedExternally = in.readBoolean();
    double[] storedCosts = new double[in.readListLength()];
    Arrays.setAll(storedCosts, _ -> in.readDouble());
    meanCosts = storedCosts.length == 0 ? null : storedCosts;
  }

  /** Reads only the event count of an encoded queue, skipping its id and its two ticket numbers. */
  static long readEventCount(ByteReader in) {
    IntStream.range(0, 3).forEach(_ -> in.readVarLong());
    return in.readVarLong();
  }
}
