package dev.sluice.internal.cap.coordinator;

import dev.sluice.internal.cap.protocol.CapMessage;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * A weighted max-min fair division of a rate among the tenants of all partitions.
 *
 * @param rates the rate allocated to each demand, in the order of the demands
 * @param spareRate the rate kept for partitions that run low on tokens before the next round
 * @param fairShare the maximum rate of a tenant with weight 1
 * @param isOversubscribed whether any tenant receives less than its demand
 */
record MaxMinAllocation(
    double[] rates, double spareRate, double fairShare, boolean isOversubscribed) {
  /** The maximum fraction of an oversubscribed cap that refills the partitions' token pools. */
  private static final double MAX_REFILL_FRACTION = 0.05;

  static MaxMinAllocation of(double capRate, List<CapMessage.Demand> demands) {
    double totalDemandRate = demands.stream().mapToDouble(CapMessage.Demand::getTotalRate).sum();
    // A partition's token shortfall is refilled over one second, so its amount is also its rate per
    // second.
    double shortfall = demands.stream().mapToDouble(demand -> (double) demand.shortfall()).sum();
    double refillRate =
        Math.min(shortfall, Math.max(MAX_REFILL_FRACTION * capRate, capRate - totalDemandRate));
    double fairShare = computeFairShare(capRate - refillRate, demands);
    double[] rates =
        demands.stream()
            .mapToDouble(demand ->
                computeAllocatedRate(fairShare, demand)
                    + refillRate * (double) demand.shortfall() / Math.max(1, shortfall))
            .toArray();
    double allocatedRate = Arrays.stream(rates).sum();
    if (fairShare < Double.POSITIVE_INFINITY) {
      return new MaxMinAllocation(rates, 0, fairShare, true);
    }
    // Half of the unallocated rate is given to partitions as headroom: a quarter divided equally,
    // and a quarter in proportion to their allocated rates. The other half is kept as spare leases.
    double quarterOfSurplus = Math.max(0, capRate - allocatedRate) / 4;
    Arrays.setAll(
        rates,
        i ->
            rates[i]
                + quarterOfSurplus / rates.length
                + quarterOfSurplus * rates[i] / allocatedRate);
    return new MaxMinAllocation(rates, 2 * quarterOfSurplus, capRate, false);
  }

  /**
   * Computes the fair share by water-filling, from the lowest demand per weight. Returns infinity
   * if all demands are met.
   */
  private static double computeFairShare(double capRate, List<CapMessage.Demand> demands) {
    List<CapMessage.DemandBucket> buckets =
        demands.stream()
            .flatMap(demand -> demand.buckets().stream())
            .sorted(Comparator.comparingDouble(bucket -> bucket.rate() / bucket.weight()))
            .toList();
    double[] remainingWeights = new double[buckets.size() + 1];
    for (int i = buckets.size() - 1; i >= 0; i--) {
      remainingWeights[i] = remainingWeights[i + 1] + buckets.get(i).weight();
    }
    double remainingRate = capRate;
    for (int i = 0; i < buckets.size(); i++) {
      CapMessage.DemandBucket bucket = buckets.get(i);
      if (bucket.rate() / bucket.weight() > remainingRate / remainingWeights[i]) {
        return remainingRate / remainingWeights[i];
      }
      remainingRate -= bucket.rate();
    }
    return Double.POSITIVE_INFINITY;
  }

  private static double computeAllocatedRate(double fairShare, CapMessage.Demand demand) {
    return demand.buckets().stream()
        .mapToDouble(bucket -> Math.min(bucket.rate(), fairShare * bucket.weight()))
        .sum();
  }
}
