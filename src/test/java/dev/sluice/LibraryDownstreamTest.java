package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policy;
import dev.sluice.report.DownstreamReport;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LibraryDownstreamTest {
  private static final Downstream CAP = Downstream.cappedAt(Limit.tokenBucket("100/s", 100));

  /** Uses one partition, because the test driver runs only partition 0. */
  private static Sluice<String, String> createSinglePartitionLimiter(Policy policy) {
    return DriverFixture.createKeyedLimiter(policy).partitions(1);
  }

  private static int advanceAndCountReleases(DriverFixture fixture, long millis) {
    LongStream.range(0, millis / 50).forEach(_ -> fixture.advanceClock(50));
    return fixture.readValues("out").size();
  }

  @Test
  void appliesCapAndOpensBreakerFromHealthSupplier() {
    AtomicReference<Health> health =
        new AtomicReference<>(Health.ofLoad(0, DriverFixture.START.toEpochMilli()));
    try (DriverFixture fixture =
        new DriverFixture(
            createSinglePartitionLimiter(Policy.named("default").unlimited())
                .downstream(CAP.breakAboveLoad(0.9))
                .health(health::get))) {
      advanceAndCountReleases(fixture, 1000);
      IntStream.range(0, 1000).forEach(i -> fixture.pipeRecord("in", "t" + i % 10, "event"));
      assertThat(advanceAndCountReleases(fixture, 2000)).isBetween(200, 305);
      assertThat(advanceAndCountReleases(fixture, 2000)).isBetween(195, 205);

      health.set(Health.ofLoad(1, DriverFixture.START.toEpochMilli() + 5000));
      advanceAndCountReleases(fixture, 500);
      assertThat(advanceAndCountReleases(fixture, 5000)).isBetween(4, 5);
      assertThat(fixture.throttled.downstream().orElseThrow().state())
          .isEqualTo(DownstreamReport.State.BREAKER_OPEN);
    }
  }

  @Test
  void limitsPerCustomSubkey() {
    Policy policy = Policy.named("default").limits(Limit.tokenBucket("1/h", 1).per("verb"));
    assertThatThrownBy(() -> new DriverFixture(createSinglePartitionLimiter(policy)))
        .hasMessageContaining("Call subkey(\"verb\"");
    try (DriverFixture fixture =
        new DriverFixture(
            createSinglePartitionLimiter(policy)
                .subkey("verb", (_, value, _) -> value.substring(0, 3)))) {
      Stream.of("get 1", "get 2", "put 1", "x", "y")
          .forEach(value -> fixture.pipeRecord("in", "acme", value));
      assertThat(fixture.readValues("out")).containsExactly("get 1", "put 1", "x");
    }
  }

  @Test
  void rejectsAdaptiveCapWithoutHealthSupplier() {
    assertThatThrownBy(() ->
            new DriverFixture(
                createSinglePartitionLimiter(Policy.named("default").unlimited())
                    .downstream(CAP.followLag("1/s", 10))))
        .hasMessageContaining("Call health(");
  }
}
