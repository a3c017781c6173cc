package dev.sluice.report;

import dev.sluice.event.Reason;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Cumulative event counts by policy, by dead-letter reason and by delay. Not thread-safe. */
public final class Counts {
  /** The policy name under which events with no tenant are counted. */
  public static final String NO_POLICY = "";

  private static final int COUNT_TYPES = Count.values().length;
  private static final long[] DELAY_BOUNDS_MS = {
    10,
    50,
    100,
    250,
    500,
    1000,
    2500,
    5000,
    10_000,
    30_000,
    60_000,
    300_000,
    900_000,
    3_600_000,
    21_600_000,
    86_400_000,
    Long.MAX_VALUE
  };

  /** The counters of one policy. */
  public static final class OfPolicy {
    private final long[] counts = new long[COUNT_TYPES];

    /** Increments a counter. */
    @SuppressWarnings("EnumOrdinal") // The ordinal is only an in-memory array index.
    public void add(Count count) {
      counts[count.ordinal()]++;
    }

    /** Returns the value of a counter. */
    @SuppressWarnings("EnumOrdinal")
    public long get(Count count) {
      return counts[count.ordinal()];
    }
  }

  private final Map<String, OfPolicy> countsByPolicy = new HashMap<>();
  private final long[] deadLettersByReason = new long[Reason.values().length];
  private final long[] delayHistogram = new long[DELAY_BOUNDS_MS.length];
  private long delaySumMs;

  /**
   * Returns the counters of a policy, creating them if absent. A name always gives the same object.
   */
  public OfPolicy of(String policy) {
    return countsByPolicy.computeIfAbsent(policy, _ -> new OfPolicy());
  }

  /** Returns the names of the policies that have counters. */
  public Set<String> policies() {
    return Collections.unmodifiableSet(countsByPolicy.keySet());
  }

  /** Returns the sum of a counter over all policies. */
  public long total(Count count) {
    return countsByPolicy.values().stream().mapToLong(policy -> policy.get(count)).sum();
  }

  /** Counts one dead letter with this reason. */
  @SuppressWarnings("EnumOrdinal")
  public void addDeadLetter(Reason reason) {
    deadLettersByReason[reason.ordinal()]++;
  }

  /** Returns the number of dead letters with this reason. */
  @SuppressWarnings("EnumOrdinal")
  public long deadLetters(Reason reason) {
    return deadLettersByReason[reason.ordinal()];
  }

  /** Adds the delay of one released event to the histogram. */
  public void addDelay(long delayMs) {
    int bucket = 0;
    while (delayMs > DELAY_BOUNDS_MS[bucket]) {
      bucket++;
    }
    delayHistogram[bucket]++;
    delaySumMs += delayMs;
  }

  /**
   * Returns the inclusive upper bound of each histogram bucket. The last is {@code Long.MAX_VALUE}.
   */
  public static long[] delayBoundsMs() {
    return DELAY_BOUNDS_MS.clone();
  }

  /**
   * Returns the number of {@link Count#DELAYED} events in each bucket of {@link #delayBoundsMs}.
   */
  public long[] delays() {
    return delayHistogram.clone();
  }

  /** Returns the sum of all delays in the histogram. */
  public long delaySumMs() {
    return delaySumMs;
  }

  /** Adds all counts of {@code addend} to this object. */
  public void add(Counts addend) {
    addend.countsByPolicy.forEach((name, policy) -> add(policy.counts, of(name).counts));
    add(addend.deadLettersByReason, deadLettersByReason);
    add(addend.delayHistogram, delayHistogram);
    delaySumMs += addend.delaySumMs;
  }

  private static void add(long[] addend, long[] sums) {
    for (int i = 0; i < sums.length; i++) {
      sums[i] += addend[i];
    }
  }

  /** Resets all counts to 0. */
  public void clear() {
    countsByPolicy.values().forEach(policy -> Arrays.fill(policy.counts, 0));
    Arrays.fill(deadLettersByReason, 0);
    Arrays.fill(delayHistogram, 0);
    delaySumMs = 0;
  }
}
