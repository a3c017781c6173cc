package dev.sluice.app.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class MonitorSchedulerTest {
  private final List<Throwable> reportedFailures = new CopyOnWriteArrayList<>();
  private final AtomicInteger runCount = new AtomicInteger();
  private final MonitorScheduler scheduler =
      new MonitorScheduler(
          "test",
          failure -> {
            reportedFailures.add(failure);
            return failure.toString();
          });

  @AfterEach
  void shutDownScheduler() {
    scheduler.shutdownNow();
  }

  @Test
  void reschedulesTaskAfterExceptionAndError() {
    Runnable task =
        () -> {
          switch (runCount.incrementAndGet()) {
            case 1 -> throw new CompletionException(new IOException("connection reset"));
            case 2 -> throw new StackOverflowError();
            default -> {}
          }
        };
    scheduler.scheduleMonitor("failing", 1, task);
    Waits.waitUntil("a run after the failures", () -> runCount.get() > 3);
    assertThat(reportedFailures)
        .hasExactlyElementsOfTypes(CompletionException.class, StackOverflowError.class);
  }

  @Test
  void blockedMonitorDoesNotDelayOtherMonitors() {
    CompletableFuture<Boolean> unblocked = new CompletableFuture<>();
    scheduler.scheduleMonitor("blocked", 1, unblocked::join);
    scheduler.scheduleMonitor("counting", 1, runCount::incrementAndGet);
    Waits.waitUntil("runs of the second monitor", () -> runCount.get() > 3);
    assertThat(unblocked.complete(true)).isTrue();
  }
}
