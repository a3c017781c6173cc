package dev.sluice.internal.engine.spi;

/**
 * How an event reached the limiter.
 *
 * @param retryAfterMs the pause that the downstream requested with a send-back, or {@link
 *     #UNSPECIFIED}
 * @param firstReadMs the wall time at which a sent-back event was first read from the input, or
 *     {@link #UNSPECIFIED}
 */
public record ArrivalInfo(ArrivalKind kind, long retryAfterMs, long firstReadMs) {
  public static final long UNSPECIFIED = -1;
  public static final ArrivalInfo NEW = new ArrivalInfo(ArrivalKind.NEW, UNSPECIFIED, UNSPECIFIED);
  public static final ArrivalInfo REDRIVEN =
      new ArrivalInfo(ArrivalKind.REDRIVEN, UNSPECIFIED, UNSPECIFIED);

  /**
   * The maximum pause after a send-back, so that a wrong {@code retry-after} header cannot pause a
   * tenant for days.
   */
  private static final long MAX_PAUSE_MS = 3_600_000;

  private static final long INITIAL_BACKOFF_MS = 1000;
  private static final long MAX_BACKOFF_MS = 60_000;

  /** Whether an event is new, sent back or redriven. Only a {@link #NEW} event can be excess. */
  public enum ArrivalKind {
    NEW,
    REDRIVEN,
    SENT_BACK
  }

  public static ArrivalInfo ofSendBack(long retryAfterMs) {
    return new ArrivalInfo(
        ArrivalKind.SENT_BACK, Math.clamp(retryAfterMs, UNSPECIFIED, MAX_PAUSE_MS), UNSPECIFIED);
  }

  public ArrivalInfo withFirstReadMs(long wallMs) {
    return new ArrivalInfo(kind, retryAfterMs, Math.max(UNSPECIFIED, wallMs));
  }

  /**
   * Returns the time since Sluice first read the event, or 0 if that time is unspecified or in the
   * future.
   */
  public long getAgeMs(long wallMs) {
    return firstReadMs == UNSPECIFIED ? 0 : Math.max(0, wallMs - firstReadMs);
  }

  /**
   * Returns the tenant's pause after a send-back: the {@code retry-after} value if there is one,
   * and otherwise an exponential backoff.
   *
   * @param attempt the number of the next delivery, starting at 2
   */
  public long computePauseMs(int attempt) {
    return retryAfterMs != UNSPECIFIED
        ? retryAfterMs
        : Math.min(MAX_BACKOFF_MS, INITIAL_BACKOFF_MS << Math.clamp(attempt - 2L, 0, 16));
  }
}
