package dev.sluice.internal.cap.client;

import dev.sluice.internal.cap.protocol.CapMessage;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A histogram of the recent cost per weight of a partition's tenants. Its size does not depend on
 * the number of tenants. All costs decay with a half-life of one second. Not thread-safe.
 */
public final class DemandHistogram {
  /** The histogram's resolution. The costs per weight in one bucket differ by at most 25%. */
  private static final int BUCKETS_PER_DOUBLING = 4;

  private static final int MIN_EXPONENT = -24;
  private static final int BUCKET_COUNT = 96 * BUCKETS_PER_DOUBLING;

  /**
   * One tenant's contribution to the histogram. It decays to zero, so an evicted tenant needs no
   * explicit removal.
   */
  public static class TenantEntry {
    private double amount;
    private double weight = 1;
    private long second;

    protected final double getAmount() {
      return amount;
    }

    protected final double getWeight() {
      return weight;
    }

    protected final long getSecond() {
      return second;
    }

    protected final void restoreDemand(
        double storedAmount, double storedWeight, long storedSecond) {
      amount = storedAmount;
      weight = storedWeight;
      second = storedSecond;
    }
  }

  private final double[] weights = new double[BUCKET_COUNT];
  private final double[] amounts = new double[BUCKET_COUNT];
  private long second;

  public void advanceTo(long toSecond) {
    if (toSecond > second) {
      int halvings = (int) Math.min(BUCKET_COUNT / BUCKETS_PER_DOUBLING, toSecond - second);
      for (int i = 0; i < BUCKET_COUNT; i++) {
        int sourceBucket = i + halvings * BUCKETS_PER_DOUBLING;
        weights[i] = sourceBucket < BUCKET_COUNT ? weights[sourceBucket] : 0;
        amounts[i] = sourceBucket < BUCKET_COUNT ? Math.scalb(amounts[sourceBucket], -halvings) : 0;
      }
      second = toSecond;
    }
  }

  /** Returns the tenant's decayed cost, which covers about the last one to two seconds. */
  public double getDecayedCost(TenantEntry entry) {
    if (entry.second != second) {
      // entry.second exceeds second if the previous owner's clock was ahead.
      entry.amount =
          entry.amount == 0
              ? 0
              : Math.scalb(entry.amount, -Math.clamp(second - entry.second, 0, 2 * BUCKET_COUNT));
      entry.second = second;
    }
    return entry.amount;
  }

  public void recordCost(TenantEntry entry, double weight, long cost) {
    removeTenants(entry, 1);
    entry.amount += (double) cost;
    entry.weight = weight;
    addTenants(weight, entry.amount, 1);
  }

  /**
   * Removes from the histogram {@code tenantCount} tenants that have the weight and cost of {@code
   * entry}.
   */
  public void removeTenants(TenantEntry entry, double tenantCount) {
    addTenants(entry.weight, getDecayedCost(entry), -tenantCount);
  }

  /** Moves one tenant to {@code target}, which must have been advanced to the same second. */
  public void moveTenant(TenantEntry entry, DemandHistogram target) {
    removeTenants(entry, 1);
    target.addTenants(entry.weight, entry.amount, 1);
  }

  /** Adds {@code tenantCount} tenants to the histogram, each with this weight and cost. */
  public void addTenants(double weight, double amount, double tenantCount) {
    // The bucket index is the exponent and the first two mantissa bits of the double.
    int bucket =
        (int) (Double.doubleToRawLongBits(amount / weight) >>> 50)
            - (Double.MAX_EXPONENT + MIN_EXPONENT) * BUCKETS_PER_DOUBLING;
    if (bucket >= 0) {
      weights[Math.min(bucket, BUCKET_COUNT - 1)] += weight * tenantCount;
      amounts[Math.min(bucket, BUCKET_COUNT - 1)] += amount * tenantCount;
    }
  }

  public double getTotalCost() {
    return Arrays.stream(amounts).sum();
  }

  public DemandHistogram copy() {
    DemandHistogram copy = new DemandHistogram();
    System.arraycopy(weights, 0, copy.weights, 0, BUCKET_COUNT);
    System.arraycopy(amounts, 0, copy.amounts, 0, BUCKET_COUNT);
    copy.second = second;
    return copy;
  }

  /**
   * Returns the non-empty buckets, with each amount multiplied by {@code rateFactor} to give a
   * rate.
   */
  public List<CapMessage.DemandBucket> toDemandBuckets(double rateFactor) {
    // The thresholds exclude buckets that hold only floating-point residue.
    return IntStream.range(0, BUCKET_COUNT)
        .filter(i -> weights[i] > 1e-4 && amounts[i] * rateFactor > 1e-6)
        .mapToObj(i -> new CapMessage.DemandBucket(weights[i], amounts[i] * rateFactor))
        .toList();
  }
}
