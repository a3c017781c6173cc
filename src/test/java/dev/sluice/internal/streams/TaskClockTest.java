package dev.sluice.internal.streams;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TaskClockTest {
  @ParameterizedTest
  @ValueSource(longs = {3_600_000, -3_600_000, -2000})
  void ignoresWallClockStepBetweenReadings(long stepMs) {
    AtomicLong wallMs = new AtomicLong(1_700_000_000_000L);
    AtomicLong monotonicMs = new AtomicLong(0);
    TaskClock clock = new TaskClock(wallMs::get, monotonicMs::get);
    monotonicMs.addAndGet(10);
    long cachedMs = wallMs.addAndGet(10);
    wallMs.addAndGet(stepMs);

    assertThat(clock.toMonotonicMs(cachedMs)).isEqualTo(10);
    monotonicMs.addAndGet(10);
    assertThat(clock.toMonotonicMs(wallMs.addAndGet(10))).isEqualTo(20);
  }
}
