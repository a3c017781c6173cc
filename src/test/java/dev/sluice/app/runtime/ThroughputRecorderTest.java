package dev.sluice.app.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import org.junit.jupiter.api.Test;

class ThroughputRecorderTest {
  @Test
  void interpolatesUnevenSamplesAndAlignsSeriesAtNewestPoint() {
    ThroughputRecorder longHistory = new ThroughputRecorder();
    ThroughputRecorder shortHistory = new ThroughputRecorder();
    Counts counts = new Counts();
    for (long nowMs = 0; nowMs <= 100_000; nowMs += 10) {
      if (nowMs % 1030 == 0) {
        longHistory.addSample(nowMs, counts, 7, null);
        if (nowMs > 90_000) {
          shortHistory.addSample(nowMs, counts, 7, null);
        }
      }
      counts.of("p").add(Count.OFFERED);
    }
    ThroughputSeries.ThroughputSample expectedPoint =
        new ThroughputSeries.ThroughputSample(100, 0, 0, 7, null, null);
    assertThat(longHistory.getCurrentRates()).isEqualTo(expectedPoint);
    assertThat(shortHistory.getSeries(60).plus(longHistory.getSeries(60)).points())
        .hasSize(30)
        .startsWith(expectedPoint)
        .endsWith(expectedPoint.plus(expectedPoint));
    assertThat(new ThroughputRecorder().getSeries(60).points()).isEmpty();
  }
}
