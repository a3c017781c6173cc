package dev.sluice.app.demo;

import dev.sluice.app.config.Configuration;
import dev.sluice.internal.meter.CounterHistory;
import java.time.Duration;
import org.apache.kafka.streams.StreamsConfig;

/** The demo's downstream consumer, whose capacity drops and recovers in a fixed cycle. */
final class SimulatedDownstream implements AutoCloseable {
  private static final int HEALTHY_RATE = 1000;
  private static final int SLOW_RATE = 250;
  private static final long SLOW_FROM_SECONDS = 8;
  private static final long SLOW_TO_SECONDS = 23;
  private static final long CYCLE_SECONDS = 45;
  private static final long RATE_WINDOW_MS = 2500;

  private final RateLimitedConsumer consumer;
  private final CounterHistory<Long> releasedCounts = new CounterHistory<>(RATE_WINDOW_MS);

  SimulatedDownstream(Configuration config) {
    releasedCounts.addSample(0, 0L);
    consumer =
        new RateLimitedConsumer(
            config.kafka().getClientSettings(StreamsConfig.CONSUMER_PREFIX),
            config.downstream().consumerGroup().orElseThrow(),
            config.topics().resolveOutput(config.topics().inputs().getFirst()),
            Duration.ofMillis(250),
            HEALTHY_RATE);
  }

  void updateCapacity(Duration elapsed) {
    long second = elapsed.toSeconds() % CYCLE_SECONDS;
    consumer.setCapacity(
        second >= SLOW_FROM_SECONDS && second < SLOW_TO_SECONDS ? SLOW_RATE : HEALTHY_RATE);
  }

  /**
   * Describes the consumer's capacity, input rate and lag. {@code releasedCount} is the total from
   * the {@link VerifyingConsumer}, so no value comes from Sluice itself.
   */
  String describeState(long releasedCount, Duration elapsed) {
    releasedCounts.addSample(elapsed.toMillis(), releasedCount);
    long perSecond = (long) releasedCounts.getRatePerSecond(Long::doubleValue, RATE_WINDOW_MS);
    return "The consumer is %s: capacity %d/s, receiving %d/s, lag %d."
        .formatted(
            consumer.getCapacity() == SLOW_RATE ? "slow" : "healthy",
            (long) consumer.getCapacity(),
            perSecond,
            Math.max(0, releasedCount - consumer.getConsumedCount()));
  }

  @Override
  public void close() {
    consumer.close();
  }
}
