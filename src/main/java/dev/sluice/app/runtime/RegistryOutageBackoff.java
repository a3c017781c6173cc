package dev.sluice.app.runtime;

import dev.sluice.app.concurrent.Futures;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import dev.sluice.app.schema.registry.RegistryOutageException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Waits with exponential backoff for the schema registry to recover, while Kafka Streams is
 * stopped. The instance has left its group, so instances that have cached the schema take over its
 * partitions.
 */
final class RegistryOutageBackoff {
  private static final Logger LOG = LoggerFactory.getLogger(RegistryOutageBackoff.class);
  private static final int MAX_BACKOFF_SECONDS = 15;

  /**
   * The backoff is reset only after this long without an outage, so that a flapping registry does
   * not cause frequent rebalances.
   */
  private static final long BACKOFF_RESET_NANOS = TimeUnit.MINUTES.toNanos(1);

  private final CachingSchemaResolver schemaResolver;
  private volatile Optional<String> problem = Optional.empty();
  private int backoffSeconds = 1;
  private long lastRecoveryNanos = System.nanoTime();

  RegistryOutageBackoff(CachingSchemaResolver schemaResolver) {
    this.schemaResolver = schemaResolver;
  }

  /** Describes the current outage, if any. Any thread may call this method. */
  Optional<String> getOutageMessage() {
    return problem;
  }

  /**
   * Blocks until the registry responds, {@code stopSignal} completes, or the deployment changes. A
   * drain is such a change, and may stop the input that needs the schema.
   */
  void awaitRegistryRecovery(
      RegistryOutageException initialOutage,
      CompletableFuture<?> stopSignal,
      BooleanSupplier hasDeploymentChanged,
      Runnable periodicTask) {
    if (System.nanoTime() - lastRecoveryNanos > BACKOFF_RESET_NANOS) {
      backoffSeconds = 1;
    }
    for (Optional<RegistryOutageException> outage = Optional.of(initialOutage);
        outage.isPresent();
        outage = schemaResolver.retryFailedFetch()) {
      reportOutage(outage.get());
      for (int second = 0; second < backoffSeconds && !stopSignal.isDone(); second++) {
        periodicTask.run();
        Futures.awaitCompletion(stopSignal, 1000);
      }
      if (stopSignal.isDone() || hasDeploymentChanged.getAsBoolean()) {
        return;
      }
      backoffSeconds = Math.min(MAX_BACKOFF_SECONDS, 2 * backoffSeconds);
    }
    lastRecoveryNanos = System.nanoTime();
  }

  /** Clears the outage, once a new {@link StreamsRunner} has replaced the one that failed. */
  void clearOutageMessage() {
    problem = Optional.empty();
  }

  private void reportOutage(RegistryOutageException outage) {
    Optional<String> currentProblem =
        Optional.of(outage.getMessage() + ". Events wait, and Sluice keeps retrying");
    if (!currentProblem.equals(problem)) {
      LOG.warn(currentProblem.get());
    }
    problem = currentProblem;
  }
}
