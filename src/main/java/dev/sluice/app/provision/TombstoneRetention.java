package dev.sluice.app.provision;

import dev.sluice.Sluice;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.LocalStateEpoch;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.streams.StreamsConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the changelogs' {@code delete.retention.ms} at or above the age at which Streams discards
 * local state. A store that misses a tombstone still holds a released event, and would release it
 * again.
 */
public final class TombstoneRetention {
  private static final Logger LOG = LoggerFactory.getLogger(TombstoneRetention.class);
  private static final String SETTING = TopicConfig.DELETE_RETENTION_MS_CONFIG;
  private static final long KAFKA_DEFAULT_MS = Duration.ofDays(1).toMillis();

  private final List<String> changelogs;
  private final long maxStateAgeMs;

  public TombstoneRetention(Configuration config) {
    changelogs = config.getInternalTopics().changelogs();
    String setting = StreamsConfig.STATE_CLEANUP_DIR_MAX_AGE_MS_CONFIG;
    long defaultMs = Long.parseLong(String.valueOf(Sluice.streamsSettings().get(setting)));
    long configuredMs = Long.parseLong(config.kafka().values().getOrDefault(setting, "0").strip());
    // The default state age is also the minimum, because a running instance can lag behind the
    // changelog for that long.
    maxStateAgeMs = Math.max(defaultMs, configuredMs);
  }

  public long getMaxStateAgeMs() {
    return maxStateAgeMs;
  }

  /** Describes the violation if {@code topic} is a changelog whose tombstones expire too early. */
  public Optional<String> describeInsufficientRetention(TopicInfo topic) {
    long retentionMs = Long.parseLong(topic.getSetting(SETTING, KAFKA_DEFAULT_MS));
    return changelogs.contains(topic.name()) && retentionMs < maxStateAgeMs
        ? Optional.of(
            "has %s=%d, below the maximum age of local state (%d ms)"
                .formatted(SETTING, retentionMs, maxStateAgeMs))
        : Optional.empty();
  }

  /**
   * Raises {@code delete.retention.ms} where it is too low, and in that case invalidates every
   * instance's local state.
   *
   * @throws ConfigurationException if Kafka rejects the change
   */
  public void enforceRetention(
      AdminFacade admin, DeploymentStore store, ProvisionedTopics provisionedTopics) {
    List<TopicInfo> violatingChangelogs =
        changelogs.stream()
            .map(provisionedTopics::getTopic)
            .filter(topic -> describeInsufficientRetention(topic).isPresent())
            .toList();
    if (!violatingChangelogs.isEmpty()) {
      // Invalidates local state before raising the retention. Afterwards, nothing would show that
      // tombstones may have expired.
      LocalStateEpoch.invalidateLocalState(store);
      violatingChangelogs.forEach(changelog -> raiseRetention(admin, changelog));
    }
  }

  private void raiseRetention(AdminFacade admin, TopicInfo changelog) {
    String violation = describeInsufficientRetention(changelog).orElseThrow();
    long requiredMs = Math.max(KAFKA_DEFAULT_MS, maxStateAgeMs);
    try {
      admin.setTopicConfig(changelog.name(), SETTING, Long.toString(requiredMs));
    } catch (RetriableException e) {
      throw e;
    } catch (ApiException e) {
      throw new ConfigurationException(
          ("changelog %s %s, so released events could be released again. Sluice cannot raise it (%s). Run:"
                  + " kafka-configs.sh --alter --topic %1$s --add-config %s=%d")
              .formatted(changelog.name(), violation, e.getMessage(), SETTING, requiredMs));
    }
    LOG.warn(
        "Changelog {} {}. Raised it to {}, and every instance restores its state from the changelogs",
        changelog.name(),
        violation,
        requiredMs);
  }
}
