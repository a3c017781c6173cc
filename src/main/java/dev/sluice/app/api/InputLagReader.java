package dev.sluice.app.api;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.runtime.DeploymentContext;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.KafkaException;

/** Fetches and caches the consumer group's lag on each input topic, in offsets. Thread-safe. */
public final class InputLagReader {
  private static final int REQUEST_TIMEOUT_MS = 3000;

  private final RefreshingCache<Optional<Map<String, Long>>> lagCache;

  public InputLagReader(DeploymentContext context) {
    Configuration config = context.getConfig();
    AdminFacade admin = context.getAdmin();
    lagCache =
        new RefreshingCache<>(() -> {
          try {
            return Optional.of(
                admin
                    .getGroup(config.name())
                    .fetchLagByTopic(
                        admin.describeTopics(config.topics().inputs(), REQUEST_TIMEOUT_MS).values(),
                        REQUEST_TIMEOUT_MS));
          } catch (KafkaException _) {
            return Optional.empty();
          }
        });
  }

  /** Returns the lag by topic name, or empty if it could not be fetched from Kafka. */
  public Optional<Map<String, Long>> getLagByTopic() {
    return lagCache.get().flatMap(lag -> lag);
  }
}
