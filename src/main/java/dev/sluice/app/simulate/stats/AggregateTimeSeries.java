package dev.sluice.app.simulate.stats;

/**
 * The arrival rate, release rate and backlog of all tenants together, over the time of a replay.
 */
public final class AggregateTimeSeries {
  public final DownsampledSeries arrivals;
  public final DownsampledSeries releases;
  public final DownsampledSeries backlog;
  private final OneSecondWindowCounter arrivalWindow = new OneSecondWindowCounter();
  private final OneSecondWindowCounter releaseWindow = new OneSecondWindowCounter();
  public long arrivedCount;
  public long waitingCount;
  public long peakDiskBytes;
  public long endMs;
  private long waitingBytes;

  public AggregateTimeSeries(long startMs) {
    arrivals = DownsampledSeries.forSamples(startMs);
    releases = DownsampledSeries.forSamples(startMs);
    backlog = DownsampledSeries.forGauge(startMs);
    endMs = startMs;
  }

  /**
   * Adds one millisecond's arrivals, releases and backlog change, for all tenants. Calls must be in
   * timestamp order.
   */
  public void addMillisecondCounts(MillisecondCounts delta) {
    endMs = delta.atMs;
    arrivedCount += delta.arrivedCount;
    waitingCount += delta.waitingCountDelta;
    waitingBytes += delta.waitingBytesDelta;
    peakDiskBytes =
        Math.max(peakDiskBytes, OutcomeStats.estimateDiskBytes(waitingCount, waitingBytes));
    arrivals.recordValue(endMs, arrivalWindow.addAndGetCount(endMs, delta.arrivedCount));
    releases.recordValue(endMs, releaseWindow.addAndGetCount(endMs, delta.releasedCount));
    backlog.recordValue(endMs, waitingCount);
  }
}
