package dev.sluice.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RequestExecutorsTest {
  private static int getCapacity(HttpRequestCategory requestClass) {
    return requestClass.threadCount + RequestExecutors.MAX_QUEUED_REQUESTS;
  }

  @ParameterizedTest
  @EnumSource(HttpRequestCategory.class)
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void runsARequestWhileEveryOtherClassIsSaturated(HttpRequestCategory idleClass) {
    RequestExecutors executors = new RequestExecutors();
    CompletableFuture<Void> release = new CompletableFuture<>();
    try {
      for (HttpRequestCategory requestClass : HttpRequestCategory.values()) {
        if (requestClass != idleClass) {
          for (int i = 0; i < getCapacity(requestClass); i++) {
            assertThat(executors.trySubmit(requestClass, release::join)).isTrue();
          }
          assertThat(executors.trySubmit(requestClass, release::join)).isFalse();
        }
      }
      assertThat(executors.trySubmit(idleClass, () -> release.complete(null))).isTrue();
      release.join();
    } finally {
      release.complete(null);
      executors.shutDown();
    }
  }

  @Test
  void leavesUnpinnedConnectionsForHealthChecks() {
    assertThat(
            Stream.of(HttpRequestCategory.values())
                .mapToInt(RequestExecutorsTest::getCapacity)
                .sum())
        .isLessThan(ConnectionLimiter.MAX_CONNECTIONS - 64);
  }
}
