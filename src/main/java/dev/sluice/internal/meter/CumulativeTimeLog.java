package dev.sluice.internal.meter;

/**
 * A time-ordered log of amounts, with one entry per millisecond that has an amount. The total takes
 * constant time, and a search by prefix sum takes logarithmic time. Not thread-safe.
 */
public final class CumulativeTimeLog {
  interface Visitor {
    void visit(long atMs, long amount);
  }

  // Ring buffers of times and running totals. Totals may overflow, since only differences are used.
  private long[] times = new long[1];
  private long[] runningTotals = new long[1];
  private int oldestSlot;
  private int size;
  private long addedTotal;
  private long removedTotal;

  public boolean isEmpty() {
    return size == 0;
  }

  public long getTotal() {
    return addedTotal - removedTotal;
  }

  public int getCapacity() {
    return times.length;
  }

  long getNewestTimeMs() {
    return times[toSlot(size - 1)];
  }

  void setNewestTimeMs(long atMs) {
    times[toSlot(size - 1)] = atMs;
  }

  /** Adds an amount. If {@code atMs} is not after the newest entry, the amount joins that entry. */
  public void add(long atMs, long amount) {
    if (amount == 0) {
      return;
    }
    if (size == 0 || atMs > getNewestTimeMs()) {
      if (size == times.length) {
        times = growRing(times);
        runningTotals = growRing(runningTotals);
        oldestSlot = 0;
      }
      times[toSlot(size++)] = atMs;
    }
    addedTotal += amount;
    runningTotals[toSlot(size - 1)] = addedTotal;
  }

  private long[] growRing(long[] ring) {
    long[] grownRing = new long[2 * ring.length];
    System.arraycopy(ring, oldestSlot, grownRing, 0, ring.length - oldestSlot);
    System.arraycopy(ring, 0, grownRing, ring.length - oldestSlot, oldestSlot);
    return grownRing;
  }

  /** Removes the entries at or before {@code atMs}. */
  public void removeUpTo(long atMs) {
    while (size > 0 && times[oldestSlot] <= atMs) {
      removedTotal = runningTotals[oldestSlot];
      oldestSlot = toSlot(1);
      size--;
    }
  }

  /**
   * Returns the time of the first entry at which the sum from the oldest entry reaches {@code
   * amount}.
   */
  public long findTimeReachingSum(long amount) {
    int low = 0;
    int high = size - 1;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (runningTotals[toSlot(middle)] - removedTotal >= amount) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return times[toSlot(low)];
  }

  public void shiftTime(long deltaMs) {
    for (int i = 0; i < size; i++) {
      times[toSlot(i)] += deltaMs;
    }
  }

  void forEach(Visitor visitor) {
    for (int i = 0; i < size; i++) {
      visitor.visit(times[toSlot(i)], getAmountAt(i));
    }
  }

  /**
   * Returns a pair for each entry: the time since the previous entry (or {@code baseMs}), and the
   * amount.
   */
  public long[] toRelativeEntries(long baseMs) {
    long[] state = new long[2 * size];
    for (int i = 0; i < size; i++) {
      state[2 * i] = times[toSlot(i)] - (i == 0 ? baseMs : times[toSlot(i - 1)]);
      state[2 * i + 1] = getAmountAt(i);
    }
    return state;
  }

  public void addRelativeEntries(long[] state, long baseMs) {
    long atMs = baseMs;
    for (int i = 0; i < state.length; i += 2) {
      atMs += state[i];
      add(atMs, state[i + 1]);
    }
  }

  private long getAmountAt(int index) {
    return runningTotals[toSlot(index)]
        - (index == 0 ? removedTotal : runningTotals[toSlot(index - 1)]);
  }

  private int toSlot(int index) {
    return (oldestSlot + index) & (times.length - 1);
  }
}
