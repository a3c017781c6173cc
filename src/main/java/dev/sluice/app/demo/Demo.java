package dev.sluice.app.demo;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.http.ServerBootstrap;
import dev.sluice.app.tempfiles.NativeLibraries;
import dev.sluice.event.TopicLimits;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs Sluice on synthetic traffic, and displays the counts that an independent consumer observes.
 */
public final class Demo {
  private final PrintWriter out;
  private final boolean onTerminal;
  private final CompletableFuture<?> stop;
  private final @Nullable Duration duration;

  /**
   * Creates a demo that runs until {@code stop} completes or, if it is not null, {@code duration}
   * elapses.
   */
  public Demo(
      PrintWriter out, boolean onTerminal, CompletableFuture<?> stop, @Nullable Duration duration) {
    this.out = out;
    this.onTerminal = onTerminal;
    this.stop = stop;
    this.duration = duration;
  }

  /** Starts a broker and Sluice, runs the traffic, and then stops both. */
  public void runWithEmbeddedKafka() {
    NativeLibraries.loadRocksDb();
    NativeLibraries.loadCodecs();
    out.println("Starting Kafka...");
    try (EmbeddedKafka kafka = EmbeddedKafka.start(0, Map.of())) {
      Configuration config = kafka.createInputTopicsAndConfig(loadConfiguration(Map.of()));
      out.println(
          "Kafka is at " + kafka.getBootstrapServers() + ". Starting Sluice: " + config.topics());
      ServerBootstrap app = new ServerBootstrap(config, null, Optional.empty());
      CompletableFuture<Void> stopApp = new CompletableFuture<>();
      CompletableFuture<Void> appCompletion =
          CompletableFuture.runAsync(
              () -> app.run(stopApp), task -> new Thread(task, "sluice").start());
      Runnable stopSluice = () -> stopAndAwait(stopApp, appCompletion);
      try {
        app.getConsoleUrl().ifPresent(url -> out.println("The console is at " + url));
        while (!app.isReady() && !appCompletion.isDone() && !stop.isDone()) {
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
        }
        if (app.isReady()) {
          runTraffic(config, appCompletion::isDone, stopSluice);
        }
      } finally {
        try (app) {
          stopSluice.run();
        }
      }
    }
  }

  /** Sends the traffic to a cluster on which Sluice already runs with {@code demo.yaml}. */
  public void runWithExternalKafka(String bootstrapServers) {
    runTraffic(
        loadConfiguration(Map.of("bootstrap-server", bootstrapServers)), () -> false, () -> {});
  }

  private static void stopAndAwait(
      CompletableFuture<Void> stopApp, CompletableFuture<Void> appCompletion) {
    stopApp.complete(null);
    try {
      appCompletion.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private static Configuration loadConfiguration(Map<String, String> flags) {
    try (InputStream yaml = requireNonNull(Demo.class.getResourceAsStream("demo.yaml"))) {
      return new ConfigurationLoader(Map.of(), flags, Map.of()).load("demo.yaml", yaml);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void runTraffic(
      Configuration config, BooleanSupplier hasSluiceStopped, Runnable stopSluice) {
    DemoTableRenderer table =
        new DemoTableRenderer(
            out,
            PolicyParser.parse(config.policies(), TopicLimits.DEFAULT_MAX_MESSAGE_BYTES),
            onTerminal);
    try (VerifyingConsumer verifier = new VerifyingConsumer(config)) {
      try (LoadGenerator loadGenerator = new LoadGenerator(config);
          SimulatedDownstream downstream = new SimulatedDownstream(config)) {
        BooleanSupplier shouldContinue = () -> !stop.isDone() && !hasSluiceStopped.getAsBoolean();
        loadGenerator.sendWarmUpEvent();
        while (shouldContinue.getAsBoolean() && verifier.getReleasedCount() == 0) {
          verifier.pollRecords();
        }
        loadGenerator.start();
        long startNanos = System.nanoTime();
        Duration elapsed = Duration.ZERO;
        Duration nextDraw = table.getRefreshInterval();
        while (shouldContinue.getAsBoolean()
            && (duration == null || elapsed.compareTo(duration) < 0)) {
          if (elapsed.compareTo(nextDraw) >= 0) {
            table.drawTable(
                "After "
                    + elapsed.toSeconds()
                    + " s (Ctrl-C to stop)"
                    + (verifier.hasLiveChanges() ? ", with the limits at the start" : ""),
                verifier.getCountersByTenant(),
                downstream.describeState(verifier.getReleasedCount(), elapsed));
            nextDraw = nextDraw.plus(table.getRefreshInterval());
          }
          downstream.updateCapacity(elapsed);
          verifier.pollRecords();
          elapsed = Duration.ofNanos(System.nanoTime() - startNanos);
        }
      }
      // Give Sluice time to read and commit the last events that are within their limits.
      long gracePeriodEndNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
      while (System.nanoTime() - gracePeriodEndNanos < 0) {
        verifier.pollRecords();
      }
      stopSluice.run();
      verifier.readToEnd();
      table.drawTable(
          "Summary, counted from the topics by an independent consumer",
          verifier.getCountersByTenant());
      printSummary(verifier.getCountersByTenant().values(), verifier.hasLiveChanges());
    }
  }

  /**
   * Prints the totals, and throws if any event was duplicated, skipped or reordered. If {@code
   * hasLiveChanges} is true, only duplicates are checked, because a purge, a redrive or a stricter
   * policy causes legitimate gaps.
   */
  private void printSummary(Collection<TenantCounters> counters, boolean hasLiveChanges) {
    long violationCount =
        counters.stream()
            .mapToLong(tenantCounters ->
                hasLiveChanges ? tenantCounters.duplicateCount : tenantCounters.outOfOrderCount)
            .sum();
    out.printf(
        "%n%d offered: %d released, %d still waiting, %d dead-lettered. %s: %d.%n",
        counters.stream().mapToLong(tenantCounters -> tenantCounters.offeredCount).sum(),
        counters.stream().mapToLong(tenantCounters -> tenantCounters.releasedCount).sum(),
        counters.stream().mapToLong(TenantCounters::getWaitingCount).sum(),
        counters.stream().mapToLong(tenantCounters -> tenantCounters.deadLetteredCount).sum(),
        hasLiveChanges
            ? "Changes were made live, so order is not checked. Repeated"
            : "Repeated, skipped or out of order",
        violationCount);
    out.flush();
    if (violationCount > 0) {
      throw new SluiceFatalException(
          violationCount + " events were duplicated, skipped or released out of order");
    }
  }
}
