package dev.sluice;

import dev.sluice.internal.streams.spec.InternalTopicSettings;
import dev.sluice.internal.streams.spec.TopologyNames;
import java.util.List;
import java.util.Map;

/**
 * The names and settings of the topics that Kafka Streams creates for a limiter if they are
 * missing.
 *
 * @param rekey the repartition topic that moves events to the partition of their tenant
 * @param shares the repartition topic for cap messages, which exists only with a {@link
 *     Sluice#downstream}
 * @param changelogs the changelogs of the tenants store and the backlog store, in that order
 */
public record InternalTopics(String rekey, String shares, List<String> changelogs) {
  /**
   * Returns the topics of the limiter {@code limiterName} in the application {@code applicationId}.
   */
  public static InternalTopics of(String applicationId, String limiterName) {
    TopologyNames names = new TopologyNames(limiterName);
    return new InternalTopics(
        names.getRekeyTopic(applicationId),
        names.getSharesTopic(applicationId),
        names.getChangelogTopics(applicationId));
  }

  /** Returns the topic settings of the rekey and shares topics. */
  public Map<String, String> rekeySettings() {
    return InternalTopicSettings.REKEY;
  }

  /** Returns the topic settings of both changelogs. */
  public Map<String, String> changelogSettings() {
    return InternalTopicSettings.CHANGELOG;
  }

  /** Returns the changelog of the store that holds balances and queue positions. */
  public String tenantsChangelog() {
    return changelogs.getFirst();
  }
}
