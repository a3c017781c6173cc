package dev.sluice.benchmark.workload;

import dev.sluice.benchmark.harness.BenchmarkEnvironment;
import dev.sluice.benchmark.harness.BenchmarkSubject;
import dev.sluice.benchmark.harness.InvalidRunException;
import dev.sluice.benchmark.harness.RunOptions;
import dev.sluice.benchmark.harness.SubjectGroup;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.WorkloadResults;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Measures the throughput cost of the web console. One instance alternates between no HTTP load,
 * and one request per second for each console page plus Prometheus scrapes.
 */
record ConsoleOverheadMeasurement(SubjectSpec spec) implements Workload.Measurement {
  static final String OPEN_LABEL = "console open";
  static final String CLOSED_LABEL = "console closed";
  private static final List<String> POLLED_PATHS =
      List.of(
          "api/overview",
          "api/tenants?limit=100",
          "api/tenants?limit=100&search=777",
          "api/tenant?tenant=tenant-777",
          "api/policies/history");
  private static final long SCRAPE_INTERVAL_MS = 5000;

  @Override
  public void measure(
      BenchmarkEnvironment environment, RunOptions options, WorkloadResults results) {
    try (SubjectGroup subjects = new SubjectGroup(environment, List.of(spec))) {
      BenchmarkSubject subject = subjects.getSubjects().getFirst();
      String url = subject.getProcesses().readConsoleUrl();
      HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
      int batchSize;
      try (ConsolePoller poller = new ConsolePoller(client, url)) {
        batchSize = ThroughputMeasurement.warmUp(subject, options);
      }
      for (int round = 0; round < options.rounds(); round++) {
        for (String label : SubjectGroup.getRoundOrder(List.of(OPEN_LABEL, CLOSED_LABEL), round)) {
          try (ConsolePoller poller =
              label.equals(OPEN_LABEL) ? new ConsolePoller(client, url) : null) {
            BenchmarkSubject.Timing timing = subject.measurePassThrough(batchSize);
            results.addSample(label, Metric.THROUGHPUT, timing.getEventsPerSecond());
            results.addSample(
                label, Metric.CPU_PER_EVENT, timing.cpuNanos() / 1000.0 / timing.eventCount());
            batchSize = ThroughputMeasurement.computeNextBatchSize(subject, timing, options);
            if (poller != null) {
              results.addSample(label, Metric.MAX_REQUEST_LATENCY, poller.getMaxLatencyMs());
            }
          }
        }
      }
      subject.verifyLimitIsEnforced();
    }
  }

  private static final class ConsolePoller implements AutoCloseable {
    private final ScheduledExecutorService scheduler =
        Executors.newScheduledThreadPool(POLLED_PATHS.size() + 1);
    private final List<Future<?>> scheduledTasks = new ArrayList<>();
    private final AtomicLong maxLatencyNanos = new AtomicLong();

    ConsolePoller(HttpClient client, String url) {
      for (String path : POLLED_PATHS) {
        scheduledTasks.add(
            scheduler.scheduleWithFixedDelay(
                () ->
                    maxLatencyNanos.accumulateAndGet(
                        measureRequestNanos(client, url + path), Math::max),
                200L * scheduledTasks.size(),
                1000,
                TimeUnit.MILLISECONDS));
      }
      scheduledTasks.add(
          scheduler.scheduleWithFixedDelay(
              () -> measureRequestNanos(client, url + "metrics"),
              ThreadLocalRandom.current().nextLong(SCRAPE_INTERVAL_MS),
              SCRAPE_INTERVAL_MS,
              TimeUnit.MILLISECONDS));
    }

    private static long measureRequestNanos(HttpClient client, String url) {
      long startNanos = System.nanoTime();
      HttpResponse<String> response =
          client
              .sendAsync(
                  HttpRequest.newBuilder(URI.create(url)).build(),
                  HttpResponse.BodyHandlers.ofString())
              .join();
      if (response.statusCode() != 200 || response.body().contains("\"complete\":false")) {
        throw new InvalidRunException(
            "GET %s returned status %d or an incomplete result"
                .formatted(url, response.statusCode()));
      }
      return System.nanoTime() - startNanos;
    }

    double getMaxLatencyMs() {
      if (scheduledTasks.stream().anyMatch(Future::isDone)) {
        throw new InvalidRunException("a console request failed or returned an incomplete result");
      }
      return maxLatencyNanos.get() / 1e6;
    }

    @Override
    public void close() {
      scheduler.shutdown();
    }
  }
}
