package dev.sluice.app.simulate.stats;

/** The arrivals, releases and backlog change of a set of tenants in one millisecond. */
public final class MillisecondCounts {
  public final long atMs;
  long arrivedCount;
  long releasedCount;
  long waitingCountDelta;
  long waitingBytesDelta;

  public MillisecondCounts(long atMs) {
    this.atMs = atMs;
  }

  public void mergeFrom(MillisecondCounts other) {
    arrivedCount += other.arrivedCount;
    releasedCount += other.releasedCount;
    waitingCountDelta += other.waitingCountDelta;
    waitingBytesDelta += other.waitingBytesDelta;
  }
}
