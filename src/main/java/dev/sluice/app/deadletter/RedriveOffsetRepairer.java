package dev.sluice.app.deadletter;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.AdminFacade;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Periodically restores the redrive offsets on a topic that was deleted and recreated, from their
 * copy on the other topic. Each instance runs one repairer, on a dedicated thread.
 */
public final class RedriveOffsetRepairer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(RedriveOffsetRepairer.class);
  private static final long REPAIR_INTERVAL_MS = 5000;

  private final RedriveOffsetStore offsetStore;
  private final ScheduledExecutorService executor =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("redrive-offsets").factory());

  private RedriveOffsetRepairer(RedriveOffsetStore offsetStore) {
    this.offsetStore = offsetStore;
  }

  public static RedriveOffsetRepairer start(Configuration config, AdminFacade admin) {
    RedriveOffsetRepairer repairer =
        new RedriveOffsetRepairer(new RedriveOffsetStore(config, admin));
    var _ =
        repairer.executor.scheduleWithFixedDelay(
            repairer::repairTopics, 0, REPAIR_INTERVAL_MS, TimeUnit.MILLISECONDS);
    return repairer;
  }

  private void repairTopics() {
    try {
      offsetStore.repairTopics();
    } catch (RuntimeException e) {
      LOG.debug("Repairing the redrive offsets failed, and will be retried", e);
    }
  }

  @Override
  public void close() {
    executor.shutdownNow();
  }
}
