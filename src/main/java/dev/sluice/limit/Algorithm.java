package dev.sluice.limit;

import dev.sluice.internal.text.EnumNames;

/** The algorithm with which a limit distributes its amount over time. */
public enum Algorithm {
  /** Refills continuously, and allows a burst up to the bucket's capacity. */
  TOKEN_BUCKET,
  /** Releases events at even intervals, with no burst. */
  LEAKY_BUCKET,
  /** Allows the amount in each window. Windows are aligned to the Unix epoch. */
  FIXED_WINDOW,
  /** Allows the amount in every interval of one period, approximated with bounded state. */
  SLIDING_WINDOW,
  /** Allows the amount in every interval of one period, exactly. */
  SLIDING_LOG;

  /** Returns whether this is one of the three window algorithms, rather than a bucket. */
  public boolean isWindow() {
    return this != TOKEN_BUCKET && this != LEAKY_BUCKET;
  }

  /** Returns the name in kebab case, such as {@code token-bucket}. */
  @Override
  public String toString() {
    return EnumNames.toKebabCase(this);
  }
}
