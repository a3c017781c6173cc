package dev.sluice.app.deadletter;

import dev.sluice.app.controlplane.InvalidRecordLogger;
import dev.sluice.app.controlplane.PolicyRecordParser;
import dev.sluice.internal.event.NewerFormatException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * The offset commits on one topic: the last record of each key, as after compaction. Not
 * thread-safe.
 */
final class RedriveOffsetTopic {
  private record Entry(long offset, RedriveOffsetCommit offsetCommit) {}

  final String topicId;

  /** The offset up to which partition 0 has been read. */
  long position;

  private final InvalidRecordLogger invalidRecordLogger;
  private final Map<String, Entry> entriesByKey = new HashMap<>();

  RedriveOffsetTopic(String name, String topicId) {
    this.topicId = topicId;
    invalidRecordLogger = new InvalidRecordLogger(name);
  }

  /** Applies a record of partition 0, and skips it if it is not an offset commit. */
  void readRecord(ConsumerRecord<byte[], byte[]> record) {
    String key = PolicyRecordParser.parseKey(record.key());
    if (!key.startsWith(RedriveOffsetCommit.KEY_PREFIX)) {
      return;
    }
    entriesByKey.remove(key);
    try {
      if (record.value() != null) {
        entriesByKey.put(
            key, new Entry(record.offset(), RedriveOffsetCommit.decodeValue(record.value())));
      }
    } catch (IllegalArgumentException | NewerFormatException e) {
      invalidRecordLogger.logRecord(0, record.offset(), "is ignored: " + e.getMessage());
    }
  }

  boolean isEmpty() {
    return entriesByKey.isEmpty();
  }

  /**
   * Returns the commits for one dead-letter topic, merged by {@link RedriveOffsetCommit#getKey}.
   *
   * @param endOffsets the end offsets of that topic, fetched after the commits were read
   * @param onInvalidKey receives the key of each commit beyond {@code endOffsets}. The caller must
   *     delete it, or it would hide dead letters that are written later
   */
  Map<String, RedriveOffsetCommit> collectOffsetCommits(
      String deadLetterTopicId, List<Long> endOffsets, Consumer<String> onInvalidKey) {
    Map<String, RedriveOffsetCommit> offsetCommits = new HashMap<>();
    entriesByKey.forEach((key, entry) -> {
      RedriveOffsetCommit offsetCommit = entry.offsetCommit();
      if (!offsetCommit.topicId().equals(deadLetterTopicId)) {
        return;
      }
      if (isWithinBounds(offsetCommit, endOffsets)) {
        offsetCommits.merge(offsetCommit.getKey(), offsetCommit, RedriveOffsetCommit::mergeWith);
      } else {
        invalidRecordLogger.logRecord(
            0,
            entry.offset(),
            "is ignored: it marks dead letters as redriven that have not been written");
        onInvalidKey.accept(key);
      }
    });
    return offsetCommits;
  }

  private static boolean isWithinBounds(RedriveOffsetCommit offsetCommit, List<Long> endOffsets) {
    return offsetCommit.offsets().keySet().stream()
        .allMatch(partition ->
            partition >= 0
                && partition < endOffsets.size()
                && offsetCommit.getOffset(partition) <= endOffsets.get(partition));
  }
}
