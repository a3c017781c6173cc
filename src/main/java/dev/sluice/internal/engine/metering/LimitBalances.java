package dev.sluice.internal.engine.metering;

import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.meter.Meter;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One meter for each limit of a tenant or subkey. An event must fit all meters, and is charged to
 * all.
 */
public final class LimitBalances {
  private final List<Limit> limits;
  private final Meter[] meters;
  private long timeMs;
  private int bindingIndex;

  /** Creates meters that are full at {@code timeMs}. */
  public LimitBalances(List<Limit> limits, long timeMs) {
    this.limits = limits;
    this.timeMs = timeMs;
    meters = new Meter[limits.size()];
    for (int i = 0; i < meters.length; i++) {
      meters[i] = limits.get(i).createMeter(timeMs);
    }
  }

  public List<Limit> getLimits() {
    return limits;
  }

  public Meter getMeter(int index) {
    return meters[index];
  }

  public long getTimeMs() {
    return timeMs;
  }

  public void advance(long toMs, boolean hasBacklog) {
    if (toMs > timeMs) {
      timeMs = toMs;
      for (Meter meter : meters) {
        meter.advanceTo(toMs, hasBacklog);
      }
    }
  }

  /**
   * Returns the time from {@link #getTimeMs} until {@code costs} fit all meters, and records the
   * binding limit. Charges nothing.
   */
  public long computeWaitMs(long[] costs) {
    long longestMs = 0;
    for (int i = 0; i < meters.length; i++) {
      long waitMs = meters[i].getWaitMs(costs[i]);
      if (waitMs > longestMs) {
        longestMs = waitMs;
        bindingIndex = i;
      }
    }
    return longestMs;
  }

  /**
   * Returns the limit that caused the longest wait, in the most recent call of {@link
   * #computeWaitMs} that returned a wait.
   */
  public Limit getBindingLimit() {
    return limits.get(bindingIndex);
  }

  public void charge(long[] costs) {
    for (int i = 0; i < meters.length; i++) {
      meters[i].chargeCost(costs[i]);
    }
  }

  public long getReplenishedAtMs() {
    long latestMs = timeMs;
    for (Meter meter : meters) {
      latestMs = Math.max(latestMs, meter.getFullyReplenishedAtMs());
    }
    return latestMs;
  }

  public int getLogCapacity() {
    int entryCount = 0;
    for (Meter meter : meters) {
      entryCount += meter.getLogCapacity();
    }
    return entryCount;
  }

  public void shiftTime(long deltaMs) {
    timeMs += deltaMs;
    for (Meter meter : meters) {
      meter.shiftTime(deltaMs);
    }
  }

  public LimitBalances copy() {
    LimitBalances copy = new LimitBalances(limits, timeMs);
    for (int i = 0; i < meters.length; i++) {
      copy.meters[i].restoreState(meters[i].saveState());
    }
    copy.bindingIndex = bindingIndex;
    return copy;
  }

  /**
   * Returns meters for {@code newLimits}. Each inherits the usage of the most similar old limit
   * that counts the same cost, and starts full if there is none. If all old meters are full, so are
   * the new meters.
   */
  public LimitBalances migrateToLimits(List<Limit> newLimits) {
    LimitBalances migrated = new LimitBalances(newLimits, timeMs);
    if (getReplenishedAtMs() <= timeMs) {
      return migrated;
    }
    BitSet matchedOldIndexes = new BitSet();
    BitSet matchedNewIndexes = new BitSet();
    for (int similarity = 4; similarity > 0; similarity--) {
      for (int newIndex = 0; newIndex < newLimits.size(); newIndex++) {
        for (int oldIndex = 0;
            oldIndex < meters.length && !matchedNewIndexes.get(newIndex);
            oldIndex++) {
          if (!matchedOldIndexes.get(oldIndex)
              && computeLimitSimilarity(limits.get(oldIndex), newLimits.get(newIndex))
                  == similarity) {
            migrated.meters[newIndex].inheritUsage(meters[oldIndex]);
            matchedOldIndexes.set(oldIndex);
            matchedNewIndexes.set(newIndex);
          }
        }
      }
    }
    return migrated;
  }

  /**
   * Collects the meters whose consumption must be remembered after a change of limits: those of
   * this set and of {@code alreadyReplaced} that are not full and whose limit is not in {@code
   * newLimits}.
   *
   * @return null if there are none
   */
  public @Nullable LimitBalances collectReplacedBalances(
      List<Limit> newLimits, @Nullable LimitBalances alreadyReplaced) {
    Map<Limit, Meter> metersByLimit = new LinkedHashMap<>();
    for (LimitBalances source :
        alreadyReplaced == null ? List.of(this) : List.of(alreadyReplaced, this)) {
      for (int i = 0; i < source.meters.length; i++) {
        if (!newLimits.contains(source.limits.get(i))
            && source.meters[i].getFullyReplenishedAtMs() > timeMs
            && metersByLimit.size() < Policy.MAX_LIMITS) {
          metersByLimit.put(source.limits.get(i), source.meters[i]);
        }
      }
    }
    LimitBalances replacedBalances = new LimitBalances(List.copyOf(metersByLimit.keySet()), timeMs);
    metersByLimit.values().toArray(replacedBalances.meters);
    return metersByLimit.isEmpty() ? null : replacedBalances;
  }

  /**
   * Replaces each meter with the remembered meter of the same limit, if the remembered meter has a
   * lower balance. Returns whether any meter was replaced.
   */
  public boolean restoreReplacedBalances(LimitBalances replacedBalances) {
    boolean isRestored = false;
    for (int i = 0; i < meters.length; i++) {
      int suspendedIndex = replacedBalances.limits.indexOf(limits.get(i));
      if (suspendedIndex >= 0
          && replacedBalances.meters[suspendedIndex].getBalance() < meters[i].getBalance()) {
        meters[i] = replacedBalances.copy().meters[suspendedIndex];
        isRestored = true;
      }
    }
    return isRestored;
  }

  /**
   * Writes the time and the balances, but not the limits, which the caller passes to {@link #read}.
   */
  public void write(ByteWriter out) {
    out.writeVarLong(timeMs);
    for (Meter meter : meters) {
      out.writeVarLongs(meter.saveState());
    }
  }

  public static LimitBalances read(List<Limit> limits, ByteReader in) {
    LimitBalances meterSet = new LimitBalances(limits, in.readVarLong());
    for (Meter meter : meterSet.meters) {
      meter.restoreState(in.readVarLongs());
    }
    return meterSet;
  }

  /**
   * Returns 0 for limits that count different costs, and otherwise 1 (weakest match) to 4 (equal).
   */
  private static int computeLimitSimilarity(Limit oldLimit, Limit newLimit) {
    if (!oldLimit.cost().sources().equals(newLimit.cost().sources())) {
      return 0;
    }
    if (oldLimit.equals(newLimit)) {
      return 4;
    }
    if (oldLimit.rate().periodMs() == newLimit.rate().periodMs()) {
      return 3;
    }
    return oldLimit.algorithm() == newLimit.algorithm() ? 2 : 1;
  }
}
