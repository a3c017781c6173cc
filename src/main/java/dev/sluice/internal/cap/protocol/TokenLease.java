package dev.sluice.internal.cap.protocol;

/**
 * An amount of the cap's tokens that is valid from {@code fromMs} to {@code untilMs}, inclusive.
 */
public record TokenLease(long fromMs, long untilMs, long amount) {
  public TokenLease shiftTime(long deltaMs) {
    return new TokenLease(fromMs + deltaMs, untilMs + deltaMs, amount);
  }
}
