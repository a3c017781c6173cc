package dev.sluice.app.simulate.trace;

/** The timestamps to replay, from {@code fromMs} inclusive to {@code toMs} exclusive. */
public record TimeRange(long fromMs, long toMs) {
  public static final TimeRange ALL = new TimeRange(0, Long.MAX_VALUE);

  public boolean contains(long timeMs) {
    return timeMs >= fromMs && timeMs < toMs;
  }
}
