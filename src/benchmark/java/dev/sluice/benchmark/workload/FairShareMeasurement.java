package dev.sluice.benchmark.workload;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/**
 * Measures weighted fair sharing of a 2,000/s cap. Ten tenants offer 1,000/s each, and one offers
 * 20/s. The first tenant has weight 4. The tenants are spread unevenly over 8 partitions.
 */
record FairShareMeasurement() implements Workload.Measurement {
  static final String LABEL = Implementation.SLUICE.label;

  private static final int CAP_PER_SECOND = 2000;
  private static final int FLOODING_TENANT_COUNT = 10;

  /** The low-rate tenant sends one of every this many events. */
  private static final int LOW_RATE_EVENT_INTERVAL = 501;

  private static final int OFFERED_PER_SECOND = 10_020;
  private static final int WARM_UP_SECONDS = 10;
  private static final int ROUND_SECONDS = 10;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    EventGenerator events =
        EventGenerator.ofTenantFunction(
                FLOODING_TENANT_COUNT + 1,
                eventNumber ->
                    eventNumber % LOW_RATE_EVENT_INTERVAL == 0
                        ? FLOODING_TENANT_COUNT
                        : eventNumber % FLOODING_TENANT_COUNT)
            .withPartitionCount(8);
    SubjectSpec spec =
        SubjectSpec.of(Implementation.SLUICE, events, Limit.tokenBucket("5000/s", 5000))
            .withDownstream("{rate: " + CAP_PER_SECOND + "/s}")
            .withPolicies("  - {name: gold, tenants: [tenant-0], weight: 4, limits: unlimited}")
            .withReleaseTimestamps();
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject sluice = subjects.getSubjects().getFirst();
      int rounds = options.getLongRoundCount();
      long[][] releaseCounts = new long[rounds][FLOODING_TENANT_COUNT + 1];
      List<List<Double>> delaysMs =
          Stream.<List<Double>>generate(ArrayList::new).limit(rounds).toList();
      LongStream.Builder timestamps = LongStream.builder();
      long startMs = System.currentTimeMillis();
      long fromMs = startMs + 1000L * WARM_UP_SECONDS;
      long endMs = fromMs + 1000L * ROUND_SECONDS * rounds;
      CompletableFuture<Void> sender =
          CompletableFuture.runAsync(() -> {
            while (System.currentTimeMillis() < endMs) {
              sluice.sendEvents(
                  environment.plainProducer,
                  Math.max(
                      0,
                      (int) ((System.currentTimeMillis() - startMs) * OFFERED_PER_SECOND / 1000)
                          - sluice.getSentCount()));
              Waits.sleepMillis(1);
            }
          });
      sluice.readOutputUntil(
          () -> System.currentTimeMillis() > endMs + 1000,
          (eventNumber, record) -> {
            timestamps.add(record.timestamp());
            if (record.timestamp() >= fromMs && record.timestamp() < endMs) {
              int round = (int) ((record.timestamp() - fromMs) / 1000 / ROUND_SECONDS);
              releaseCounts[round][events.tenantIndexFunction().applyAsInt(eventNumber)]++;
              if (eventNumber % LOW_RATE_EVENT_INTERVAL == 0) {
                delaysMs.get(round).add(readDelayMs(record));
              }
            }
          });
      sender.join();
      sluice.outputVerifier.requireNoneSkipped(sluice.getSentCount());
      CapUtilizationMeasurement.requireCapBound(
          timestamps.build().sorted().toArray(), CAP_PER_SECOND);
      for (int round = 0; round < rounds; round++) {
        recordMetrics(releaseCounts[round], delaysMs.get(round), results);
      }
    }
  }

  private static double readDelayMs(ConsumerRecord<?, ?> record) {
    Header delayHeader = record.headers().lastHeader("sluice-delayed-ms");
    return delayHeader == null ? 0 : Double.parseDouble(new String(delayHeader.value(), UTF_8));
  }

  private static void recordMetrics(
      long[] releaseCounts, List<Double> delaysMs, WorkloadResults results) {
    double expectedCountPerWeight =
        ROUND_SECONDS
            * (CAP_PER_SECOND - (double) OFFERED_PER_SECOND / LOW_RATE_EVENT_INTERVAL)
            / (FLOODING_TENANT_COUNT + 3);
    results.addSample(
        LABEL,
        Metric.MAX_FAIR_SHARE_ERROR,
        100
            * IntStream.range(0, FLOODING_TENANT_COUNT)
                .mapToDouble(tenant ->
                    Math.abs(
                        (double) releaseCounts[tenant]
                                / (tenant == 0
                                    ? 4 * expectedCountPerWeight
                                    : expectedCountPerWeight)
                            - 1))
                .max()
                .orElseThrow());
    results.addSample(
        LABEL,
        Metric.CAP_UTILIZATION,
        100.0 * (double) Arrays.stream(releaseCounts).sum() / ROUND_SECONDS / CAP_PER_SECOND);
    results.addSample(LABEL, Metric.LOW_RATE_TENANT_MAX_DELAY, Collections.max(delaysMs));
  }
}
