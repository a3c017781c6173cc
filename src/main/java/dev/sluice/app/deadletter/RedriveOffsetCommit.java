package dev.sluice.app.deadletter;

import dev.sluice.app.controlplane.PolicyRecordParser;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.event.Tenant;
import dev.sluice.internal.event.NewerFormatException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The committed offsets of one redrive filter. Every dead letter below {@code offsets} that matches
 * {@code filter} and fits {@code sizeLimit} has been redriven.
 *
 * @param topicId the id of the dead-letter topic, because a recreated topic reuses offsets
 * @param sizeLimit null in format 1, which covers dead letters of any size
 */
record RedriveOffsetCommit(
    String topicId,
    DeadLetterFilter filter,
    @Nullable RecordSizeLimit sizeLimit,
    Map<Integer, Long> offsets) {
  static final String KEY_PREFIX = PolicyRecordParser.REDRIVE_KEY_PREFIX;

  /**
   * The maximum length of a filter's value. It allows four characters for each byte of a tenant,
   * because each byte may be escaped.
   */
  private static final int MAX_FILTER_LENGTH = 4 * Tenant.MAX_BYTES + 100;

  /**
   * Selects dead letters. An empty {@code tenant} or {@code reason} matches all. The component
   * names are stored, and are hashed into the record key.
   *
   * @param tenant at most one element: the text of the {@code sluice-tenant} header in format 1,
   *     and an escaped name in format 2
   */
  record DeadLetterFilter(List<String> tenant, String reason) {
    DeadLetterFilter {
      if (tenant.size() > 1) {
        throw new IllegalArgumentException("a filter has one tenant, not " + tenant.size());
      }
    }

    /** Returns this filter, and every filter that matches a superset of its dead letters. */
    List<DeadLetterFilter> getSupersetFilters() {
      return List.of(
          this,
          new DeadLetterFilter(tenant, ""),
          new DeadLetterFilter(List.of(), reason),
          new DeadLetterFilter(List.of(), ""));
    }
  }

  record StoredJsonVersion1(
      int format, String topicId, DeadLetterFilter filter, Map<Integer, Long> offsets) {
    RedriveOffsetCommit toOffsetCommit() {
      return new RedriveOffsetCommit(topicId, filter, null, offsets);
    }
  }

  record StoredJsonVersion2(
      int format,
      String topicId,
      DeadLetterFilter filter,
      RecordSizeLimit sizeLimit,
      Map<Integer, Long> offsets) {
    RedriveOffsetCommit toOffsetCommit() {
      return new RedriveOffsetCommit(topicId, filter, sizeLimit, offsets);
    }
  }

  RedriveOffsetCommit {
    int filterLength = String.join("", filter.tenant()).length() + filter.reason().length();
    if (filterLength > MAX_FILTER_LENGTH) {
      throw new IllegalArgumentException(
          "its filter has %d characters, above the maximum of %d"
              .formatted(filterLength, MAX_FILTER_LENGTH));
    }
  }

  /** Returns the record key, which is equal for commits that differ only in their offsets. */
  String getKey() {
    Object identity = sizeLimit == null ? filter : List.of(filter, sizeLimit);
    return KEY_PREFIX + topicId + "/" + UUID.nameUUIDFromBytes(VersionedJsonCodec.encode(identity));
  }

  /**
   * Decodes a record value of either format.
   *
   * @throws IllegalArgumentException if the value is invalid
   * @throws NewerFormatException if a later release wrote it
   */
  static RedriveOffsetCommit decodeValue(byte[] value) {
    try {
      return PolicyRecordParser.decodeJson(value, StoredJsonVersion1.class, 1).toOffsetCommit();
    } catch (NewerFormatException _) {
      return PolicyRecordParser.decodeJson(value, StoredJsonVersion2.class, 2).toOffsetCommit();
    }
  }

  /**
   * Encodes the commit in format 2. A commit that was read in format 1 has no size limit, and stays
   * in format 1.
   */
  byte[] encodeValue() {
    return VersionedJsonCodec.encode(
        sizeLimit == null
            ? new StoredJsonVersion1(1, topicId, filter, offsets)
            : new StoredJsonVersion2(2, topicId, filter, sizeLimit, offsets));
  }

  long getOffset(int partition) {
    return offsets.getOrDefault(partition, 0L);
  }

  /**
   * Returns a commit with the higher offset of each partition. {@code other} must have the same
   * key.
   */
  RedriveOffsetCommit mergeWith(RedriveOffsetCommit other) {
    Map<Integer, Long> mergedOffsets = new HashMap<>(offsets);
    other.offsets.forEach((partition, offset) -> mergedOffsets.merge(partition, offset, Math::max));
    return new RedriveOffsetCommit(topicId, filter, sizeLimit, mergedOffsets);
  }
}
