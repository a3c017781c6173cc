package dev.sluice.event;

/**
 * The backlog size and the totals of dropped, dead-lettered, lost and ignored events in one or more
 * partitions, as of their last commits. The totals are stored, so they survive restarts.
 *
 * @param waitingTenants the number of tenants with a backlog
 * @param waitingEvents the number of waiting events
 * @param waitingBytes the total size of their keys and values
 * @param dropped the number of events discarded as excess
 * @param deadLettered the number of events sent to the dead-letter topic
 * @param lost the number of events that release 0.1.0 left on the retry topic, and that were
 *     deleted there before the limiter read them
 * @param ignored the number of records on the retry or shares topic that were invalid or belonged
 *     to another deployment
 */
public record Stats(
    long waitingTenants,
    long waitingEvents,
    long waitingBytes,
    long dropped,
    long deadLettered,
    long lost,
    long ignored) {

  /** The statistics of an empty partition, in which every value is 0. */
  public static final Stats NONE = new Stats(0, 0, 0, 0, 0, 0, 0);

  /** Returns the component-wise sum. */
  public Stats plus(Stats other) {
    return new Stats(
        waitingTenants + other.waitingTenants,
        waitingEvents + other.waitingEvents,
        waitingBytes + other.waitingBytes,
        dropped + other.dropped,
        deadLettered + other.deadLettered,
        lost + other.lost,
        ignored + other.ignored);
  }
}
