package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.harness.Waits;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import java.util.List;
import org.apache.kafka.common.TopicPartition;

/** Measures CPU use and transactions after traffic stops. Subjects run one at a time. */
record IdleCostMeasurement(List<SubjectSpec> specs) implements Workload.Measurement {
  /** Long enough for Sluice to evict its idle tenants, and for JIT compilation to finish. */
  private static final long QUIESCENCE_MS = 20_000;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    List<TopicPartition> transactionLog =
        BenchmarkEnvironment.listPartitions("__transaction_state", 1);
    for (SubjectSpec spec : options.selectSubjects(specs)) {
      try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
        BenchmarkSubject subject = subjects.getSubjects().getFirst();
        subject.measurePassThrough(1_000_000);
        Waits.sleepMillis(QUIESCENCE_MS);
        String label = subject.getLabel();
        long startLogOffset = environment.fetchEndOffsetSum(transactionLog);
        for (int round = 0; round < options.rounds(); round++) {
          long startCpuNanos = subject.getProcesses().getCpuNanos();
          long startNanos = System.nanoTime();
          Waits.sleepMillis((long) (2000 * options.roundSeconds()));
          double cpuSeconds = (subject.getProcesses().getCpuNanos() - startCpuNanos) / 1e9;
          results.addSample(
              label, Metric.IDLE_CPU, 100 * cpuSeconds / Waits.getElapsedSeconds(startNanos));
        }
        results.addSample(
            label,
            Metric.TRANSACTION_LOG_RECORDS,
            (double) (environment.fetchEndOffsetSum(transactionLog) - startLogOffset));
        subject.measurePassThrough(1000);
        subject.verifyPendingOutput();
      }
    }
  }
}
