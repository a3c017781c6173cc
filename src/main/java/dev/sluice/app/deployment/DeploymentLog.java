package dev.sluice.app.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.deadletter.RedriveService;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.internal.event.NewerFormatException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * Parses the records of a deployment topic, and holds the current value of each key. It performs no
 * I/O, and is thread-safe.
 *
 * <p>Among the records with a valid {@link RecordChecksum}, the highest revision is current.
 * Earlier releases wrote {@code deployment} and {@code intake} with no checksum. Such an unverified
 * record is accepted only while its key has no verified record, and only if it is consistent with
 * the changelogs.
 */
final class DeploymentLog {
  /** The revision of a record without a checksum. Any verified record has a higher revision. */
  private static final long UNVERIFIED = -1;

  @SuppressWarnings("ArrayRecordComponent") // Never compared or modified.
  record Entry(String key, long revision, byte[] value) {}

  private final String deploymentName;
  private final String topic;
  private final SortedMap<String, Entry> entries = new TreeMap<>();

  /** Keys whose last record in the topic is not the current value, or has no valid checksum. */
  private final Set<String> keysToRewrite = new HashSet<>();

  private int matchingChangelogCount;

  DeploymentLog(String deploymentName) {
    this.deploymentName = deploymentName;
    topic = DeploymentStore.getTopicName(deploymentName);
  }

  /**
   * Applies the next record of the topic.
   *
   * @param changelogs supplies the deployment's existing changelogs, by name
   * @return the reason for ignoring the record, or empty if it was accepted
   */
  Optional<String> applyRecord(
      ConsumerRecord<byte[], byte[]> record,
      String topicId,
      Supplier<Map<String, TopicInfo>> changelogs) {
    if (record.key() == null) {
      return Optional.of("it has no key");
    }
    String key = new String(record.key(), UTF_8);
    if (RedriveService.isOffsetCommitKey(key)) {
      return Optional.empty();
    }
    byte[] value = record.value();
    if (value == null) {
      return ignoreRecord(key, "it is a tombstone");
    }
    Header header = record.headers().lastHeader(RecordChecksum.HEADER);
    OptionalLong revision =
        header == null || header.value() == null
            ? OptionalLong.empty()
            : RecordChecksum.verifyHeader(header.value(), topicId, key, value);
    if (revision.isPresent()) {
      return applyRecordWithChecksum(new Entry(key, revision.getAsLong(), value));
    }
    boolean predatesChecksums =
        (key.equals(DeploymentDescriptor.TYPE.key()) || key.equals(DrainState.TYPE.key()))
            && getRevision(key) == UNVERIFIED;
    // The supplier may send a request to Kafka, so it is called without holding the lock.
    return predatesChecksums
        ? applyRecordWithoutChecksum(new Entry(key, UNVERIFIED, value), changelogs.get())
        : ignoreRecord(
            key, "its " + RecordChecksum.HEADER + " header is missing or does not match");
  }

  private synchronized Optional<String> applyRecordWithChecksum(Entry entry) {
    long currentRevision = getRevision(entry.key());
    if (entry.revision() < currentRevision) {
      return ignoreRecord(
          entry.key(),
          "its revision %d is below the current revision %d"
              .formatted(entry.revision(), currentRevision));
    }
    entries.put(entry.key(), entry);
    keysToRewrite.remove(entry.key());
    return Optional.empty();
  }

  private synchronized Optional<String> applyRecordWithoutChecksum(
      Entry entry, Map<String, TopicInfo> changelogs) {
    try {
      if (entry.key().equals(DrainState.TYPE.key())) {
        DrainState.TYPE.decode(entry.value(), topic);
      } else {
        DeploymentDescriptor descriptor = DeploymentDescriptor.TYPE.decode(entry.value(), topic);
        if (!isConsistentWithChangelogs(descriptor, changelogs)) {
          return ignoreRecord(
              entry.key(), "its values contradict the changelogs or an earlier record");
        }
        matchingChangelogCount = descriptor.findMatchingChangelogs(changelogs).size();
      }
    } catch (NewerFormatException _) {
      return ignoreRecord(entry.key(), "it states a newer format but has no valid checksum");
    } catch (IllegalArgumentException _) {
      return ignoreRecord(entry.key(), "its value is not a valid `" + entry.key() + "` document");
    }
    entries.put(entry.key(), entry);
    keysToRewrite.add(entry.key());
    return Optional.empty();
  }

  /**
   * Returns whether a descriptor without a checksum is plausible. Its partition count must be
   * constant for the lifetime of the changelogs, and must not exceed their partition count.
   */
  private boolean isConsistentWithChangelogs(
      DeploymentDescriptor descriptor, Map<String, TopicInfo> changelogs) {
    List<TopicInfo> matchingChangelogs = descriptor.findMatchingChangelogs(changelogs);
    return descriptor.belongsTo(deploymentName)
        && matchingChangelogs.size() >= matchingChangelogCount
        && matchingChangelogs.stream()
            .allMatch(changelog -> descriptor.partitions() <= changelog.partitionCount())
        && getValue(DeploymentDescriptor.TYPE)
            .filter(previous -> previous.changelogs().equals(descriptor.changelogs()))
            .map(previous -> previous.partitions() == descriptor.partitions())
            .orElse(true);
  }

  private synchronized Optional<String> ignoreRecord(String key, String reason) {
    if (entries.containsKey(key)) {
      keysToRewrite.add(key);
    }
    return Optional.of(reason);
  }

  /**
   * Marks all values as having no checksum, so that they stay in use until records of the recreated
   * topic replace them.
   */
  synchronized void onTopicRecreated() {
    entries.replaceAll((key, entry) -> new Entry(key, UNVERIFIED, entry.value()));
    keysToRewrite.addAll(entries.keySet());
  }

  /**
   * Returns the current value under the key of {@code type}.
   *
   * @throws NewerFormatException if a newer release wrote the value
   */
  synchronized <T> Optional<T> getValue(DeploymentRecordType<T> type) {
    return Optional.ofNullable(getTrustedEntry(type.key()))
        .map(entry -> type.decode(entry.value(), topic));
  }

  /**
   * Returns the current values of all keys derived with {@link DeploymentRecordType#withKeySuffix}.
   */
  synchronized <T> List<T> getValuesWithKeyPrefix(DeploymentRecordType<T> type) {
    // '0' is the character after '/', so this range has every key that starts with "key/".
    return entries.subMap(type.key() + "/", type.key() + "0").values().stream()
        .map(entry -> type.decode(entry.value(), topic))
        .toList();
  }

  synchronized long getRevision(String key) {
    Entry entry = entries.get(key);
    return entry == null ? UNVERIFIED : entry.revision();
  }

  /**
   * Returns the current values that must be written to the topic again. They keep their revisions,
   * so a rewrite never replaces a concurrent update.
   */
  synchronized List<Entry> getEntriesToRewrite() {
    return keysToRewrite.stream()
        .flatMap(key -> Optional.ofNullable(getTrustedEntry(key)).stream())
        .map(entry -> new Entry(entry.key(), Math.max(0, entry.revision()), entry.value()))
        .toList();
  }

  /**
   * Returns the entry for a key. An entry without a checksum is ignored while no descriptor is
   * stored, because a deployment that has never run cannot have been drained.
   */
  private @Nullable Entry getTrustedEntry(String key) {
    Entry entry = entries.get(key);
    return entry != null
            && entry.revision() == UNVERIFIED
            && !entries.containsKey(DeploymentDescriptor.TYPE.key())
        ? null
        : entry;
  }
}
