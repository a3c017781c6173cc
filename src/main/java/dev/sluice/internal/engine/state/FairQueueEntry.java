package dev.sluice.internal.engine.state;

import dev.sluice.internal.cap.client.DemandHistogram;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import java.util.Comparator;

/**
 * One tenant's position in the start-time fair queue of the cap. Only a paged backlog stores it.
 * Any other tenant that is loaded or created starts with the same credit as an idle tenant.
 */
public final class FairQueueEntry extends DemandHistogram.TenantEntry {
  /**
   * The order in which tenants that wait for the cap are served: the lowest virtual time first,
   * then the earliest to join.
   */
  public static final Comparator<FairQueueEntry> SERVICE_ORDER =
      Comparator.comparingDouble(FairQueueEntry::getVirtualTime)
          .thenComparingLong(FairQueueEntry::getSequence);

  /** The number of events over which the moving average of the cost is taken. */
  private static final int COST_SMOOTHING_EVENTS = 16;

  /** The virtual time up to which the tenant has been served. Valid only within {@link #epoch}. */
  private double virtualTime;

  private long epoch = -1;
  private boolean isQueued;
  private long sequence;
  private long headCost;
  private double meanCost;

  FairQueueEntry() {}

  public double getVirtualTime() {
    return virtualTime;
  }

  /** Encodes the tenant's past use of the cap. Its position in the queue is not included. */
  void write(ByteWriter out) {
    out.writeDouble(virtualTime).writeVarLong(epoch).writeDouble(meanCost);
    out.writeDouble(getAmount()).writeDouble(getWeight()).writeVarLong(getSecond());
  }

  void read(ByteReader in) {
    virtualTime = in.readSignedDouble();
    epoch = in.readVarLong();
    meanCost = in.readDouble();
    restoreDemand(in.readDouble(), in.readDouble(), in.readVarLong());
  }

  /** Returns whether an event has been charged to this entry. */
  boolean hasHistory() {
    return meanCost > 0;
  }

  /** Returns the order in which the tenant joined the queue. */
  public long getSequence() {
    return sequence;
  }

  /** Returns the virtual start time of the tenant's next event, at least {@code earliestStart}. */
  public double computeVirtualStartTime(long currentEpoch, double earliestStart) {
    return epoch == currentEpoch && virtualTime > earliestStart ? virtualTime : earliestStart;
  }

  /**
   * Advances the tenant's virtual time by the cost of a released event. The tenant must not be
   * queued.
   */
  public void advanceVirtualTime(long currentEpoch, double startTag, long cost, double weight) {
    virtualTime = startTag + (double) cost / weight;
    epoch = currentEpoch;
    meanCost += ((double) cost - meanCost) / (meanCost == 0 ? 1 : COST_SMOOTHING_EVENTS);
  }

  /**
   * Marks the tenant as waiting for the cap. Its position in {@link #SERVICE_ORDER} is then fixed
   * until {@link #markDequeued}.
   */
  public void markQueued(long currentEpoch, double startTag, long joinSequence) {
    virtualTime = startTag;
    epoch = currentEpoch;
    sequence = joinSequence;
    isQueued = true;
  }

  public void markDequeued() {
    isQueued = false;
  }

  public boolean isQueued() {
    return isQueued;
  }

  /** Returns the number of tokens that the tenant's next event requires. */
  public long getNextEventCost() {
    return headCost;
  }

  public void setNextEventCost(long cost) {
    headCost = cost;
  }

  /**
   * Returns the mean cost of the tenant's recent events, or the cost of its next event if it had
   * none.
   */
  public double estimateEventCost() {
    return meanCost > 0 ? meanCost : (double) headCost;
  }
}
