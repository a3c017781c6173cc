package dev.sluice.app.downstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.ConsumerGroupAdmin;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PartitionLagEstimatorTest {
  private final PartitionLagEstimator estimator = new PartitionLagEstimator();

  /** Simulates one measurement whose scan finds events only at {@code eventOffsets}. */
  private long measureLag(long atMs, long committedOffset, long endOffset, long... eventOffsets) {
    estimator.updateOffsets(
        new ConsumerGroupAdmin.UnreadRange(committedOffset, endOffset, true), atMs);
    LongStream.of(eventOffsets).forEach(offset -> estimator.advanceScanPosition(offset, true));
    estimator.advanceScanPosition(endOffset, false);
    estimator.updateLagEstimate(atMs);
    return estimator.getLag();
  }

  @Test
  void excludesMarkersAndAbortedRecords() {
    assertThat(measureLag(0, 0, 10, 0, 2, 8)).isEqualTo(3);
    assertThat(measureLag(200, 3, 10)).isEqualTo(1);
    assertThat(measureLag(400, 5, 12, 10)).isEqualTo(2);
    assertThat(measureLag(600, 11, 12)).isZero();
  }

  @Test
  void reportsNoLagBetweenRegularCommits() {
    long maxLag = 0;
    for (long atMs = 0; atMs <= 30_000; atMs += 200) {
      long lag = measureLag(atMs, atMs / 5000 * 50_000, atMs * 10);
      maxLag = atMs >= 5000 ? Math.max(maxLag, lag) : 0;
    }
    assertThat(maxLag).isZero();
    assertThat(measureLag(37_000, 300_000, 370_000)).isZero();
    assertThat(estimator.getMeasuredAtMs()).isEqualTo(30_000);
    assertThat(measureLag(38_000, 300_000, 380_000)).isEqualTo(80_000);
  }

  @Test
  void excludesLongOutageFromCommitInterval() {
    measureLag(0, 0, 0);
    measureLag(200, 0, 5000);
    measureLag(600_000, 1000, 10_000);
    assertThat(measureLag(601_200, 1000, 20_000)).isEqualTo(19_000);
  }

  @Test
  void rescansAfterOffsetRewind() {
    measureLag(0, 8, 10, 8);
    assertThat(measureLag(200, 0, 10, 0, 2, 8)).isEqualTo(3);
  }

  @Test
  void excludesShortOutageFromCommitInterval() {
    LongStream.range(0, 5).forEach(i -> measureLag(400 * i, 2000 * i, 2000 * i + 5000));
    measureLag(31_600, 10_000, 20_000);
    assertThat(measureLag(33_600, 10_000, 30_000)).isEqualTo(20_000);
  }
}
