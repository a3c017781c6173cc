package dev.sluice.app.simulate.suggest;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.math.BigDecimal;
import java.math.RoundingMode;

/**
 * An ascending sequence of limits whose rate amounts are all numbers with three significant digits
 * from 0.001 upwards. Adjacent rates differ by at most 1%.
 *
 * @param template supplies the algorithm, the period, the cost and the {@code per} source
 * @param fixedBurst the burst at every index, or 0 to derive the burst from the rate
 * @param maxEventCost the highest cost in the trace, which is the minimum derived burst
 */
record RateGrid(Limit template, long fixedBurst, long maxEventCost, long largestRecordBytes) {
  private static final int STEPS_PER_DECADE = 900;

  /** The grid index of the amount 10^15, which is the highest amount that a rate accepts. */
  private static final int MAX_INDEX = 18 * STEPS_PER_DECADE;

  /**
   * The grid index of the amount 60,000. A sliding log with a period over one minute accepts no
   * higher amount ({@link Limit#MAX_LOG_ENTRIES}).
   */
  private static final int MAX_SLIDING_LOG_INDEX = 7 * STEPS_PER_DECADE + 500;

  int getMaxIndex() {
    return template.algorithm() == Algorithm.SLIDING_LOG
            && template.rate().periodMs() > Limit.MAX_LOG_ENTRIES
        ? MAX_SLIDING_LOG_INDEX
        : MAX_INDEX;
  }

  Limit createLimit(int gridIndex) {
    boolean inBytes =
        template.rate().inBytes() || template.cost().sources().equals(Cost.BYTES.sources());
    BigDecimal amount =
        BigDecimal.valueOf(100 + gridIndex % STEPS_PER_DECADE, 5 - gridIndex / STEPS_PER_DECADE);
    Rate rate =
        new Rate(
            inBytes || template.algorithm().isWindow()
                ? amount.setScale(0, RoundingMode.CEILING)
                : amount,
            template.rate().periodMs(),
            inBytes);
    long burst = fixedBurst > 0 ? fixedBurst : Math.max(maxEventCost, computeDefaultBurst(rate));
    Limit limit = new Limit(template.algorithm(), rate, burst, template.cost());
    return template.per() == null ? limit : limit.per(template.per());
  }

  /** Returns whether the YAML must specify {@code burst} to reproduce {@code limit}. */
  boolean requiresExplicitBurst(Limit limit) {
    return limit.algorithm() == Algorithm.TOKEN_BUCKET
        && (fixedBurst > 0
            || limit.rate().periodMs() > 1000
            || limit.burst() != computeDefaultBurst(limit.rate()));
  }

  private long computeDefaultBurst(Rate rate) {
    return Limit.getDefaultBurst(rate, template.cost(), largestRecordBytes);
  }
}
