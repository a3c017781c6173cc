package dev.sluice.app.simulate.stats;

import java.util.Collections;
import java.util.List;

/** One value per time step of {@code stepMs}, starting at {@code startMs}. */
public record TimeSeries(long startMs, long stepMs, List<Long> values) {
  public long getPeak() {
    return Collections.max(values);
  }
}
