package dev.sluice.internal.meter;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class CounterHistoryTest {
  private final CounterHistory<Double> history = new CounterHistory<>(3000);

  @Test
  void interpolatesBetweenSamplesAndClampsOutsideThem() {
    history.addSample(1000, 10.0);
    history.addSample(3000, 50.0);

    assertThat(history.interpolateCounter(Double::doubleValue, 1500)).isEqualTo(20);
    assertThat(history.interpolateCounter(Double::doubleValue, 0)).isEqualTo(10);
    assertThat(history.interpolateCounter(Double::doubleValue, 9000)).isEqualTo(50);
  }

  @Test
  void computesRateOverSamplesInWindow() {
    assertThat(history.getRatePerSecond(Double::doubleValue, 2000)).isZero();
    history.addSample(0, 0.0);
    assertThat(history.getRatePerSecond(Double::doubleValue, 2000)).isZero();
    history.addSample(1000, 1000.0);
    history.addSample(3000, 1200.0);

    assertThat(history.getRatePerSecond(Double::doubleValue, 2000)).isEqualTo(100);
    assertThat(history.getRatePerSecond(Double::doubleValue, 3000)).isEqualTo(400);
  }

  @Test
  void discardsSamplesOlderThanRetention() {
    history.addSample(0, 1.0);
    history.addSample(1, 2.0);
    history.addSample(3001, 3.0);

    assertThat(history.getSamplesBetween(-1, 3001)).containsExactly(2.0, 3.0);
  }
}
