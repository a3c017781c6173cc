package dev.sluice.app.controlplane;

import dev.sluice.internal.event.NewerFormatException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Derives the versions of one kind of document from the records of the policies topic. Every reader
 * derives the same versions. Each record has a unique key, so compaction never replaces the first
 * record of a version with a later one. Not thread-safe.
 */
final class VersionLog<T extends VersionedDocument> {
  private static final int MAX_ACCEPTED_KEYS = 1000;
  private static final int MAX_RETAINED_BYTES = 16 << 20;

  private static final class Entry<T> {
    final String key;
    final long offset;
    final T document;
    final int sizeBytes;

    /**
     * One stored version. Its validity is determined lazily, because validating a large document
     * takes about a second.
     */
    @Nullable Boolean isValid;

    Entry(String key, long offset, T document, int sizeBytes) {
      this.key = key;
      this.offset = offset;
      this.document = document;
      this.sizeBytes = sizeBytes;
    }
  }

  /** The offset of an ignored record, and the reason. */
  record InvalidRecord(long offset, String reason) {}

  private final String keyPrefix;
  private final Pattern keyPattern;
  private final Consumer<T> validator;
  private final int maxRetainedVersions;
  private final Consumer<InvalidRecord> onInvalidRecord;
  private final NavigableMap<Long, Entry<T>> entriesByVersion = new TreeMap<>();
  private final Set<String> rejectedKeys = new HashSet<>();
  private final Queue<String> acceptedKeys = new ArrayDeque<>();
  private long highestVersion;
  private InvalidRecord lastInvalidRecord = new InvalidRecord(-1, "");

  /** Creates an empty log. {@code validator} must throw an exception for an invalid document. */
  VersionLog(
      String kind,
      Consumer<T> validator,
      int maxRetainedVersions,
      Consumer<InvalidRecord> onInvalidRecord) {
    keyPrefix = kind + "/";
    keyPattern = Pattern.compile(keyPrefix + "(\\d{1,18})/.*");
    this.validator = validator;
    this.maxRetainedVersions = maxRetainedVersions;
    this.onInvalidRecord = onInvalidRecord;
  }

  boolean ownsKey(String key) {
    return key.startsWith(keyPrefix);
  }

  String createKey(long version) {
    return keyPrefix + version + "/" + UUID.randomUUID();
  }

  long getNextVersion() {
    return highestVersion + 1;
  }

  /**
   * Applies the next record of the topic. {@code parser} is a method of {@link PolicyRecordParser}.
   */
  void applyRecord(String key, byte @Nullable [] value, long offset, Function<byte[], T> parser) {
    // A repeated key replaces the earlier record, because compaction keeps only the last one.
    rejectedKeys.remove(key);
    boolean removesNewest =
        !entriesByVersion.isEmpty() && entriesByVersion.lastEntry().getValue().key.equals(key);
    entriesByVersion.values().removeIf(entry -> entry.key.equals(key));
    if (value == null) {
      if (removesNewest) {
        reportInvalidRecord(offset, "it deletes the newest version");
      }
      return;
    }
    try {
      T document = parser.apply(value);
      if (!isVersionNumberInRange(document.version(), offset)) {
        rejectedKeys.add(key);
        reportInvalidRecord(offset, "version %d is out of range".formatted(document.version()));
      } else if (document.version() <= highestVersion) {
        rejectedKeys.add(key);
      } else {
        highestVersion = document.version();
        acceptedKeys.add(key);
        if (acceptedKeys.size() > MAX_ACCEPTED_KEYS) {
          acceptedKeys.remove();
        }
        entriesByVersion.put(highestVersion, new Entry<>(key, offset, document, value.length));
      }
    } catch (NewerFormatException e) {
      reserveVersionNumber(key, offset);
      reportInvalidRecord(offset, e.getMessage());
    } catch (IllegalArgumentException e) {
      reportInvalidRecord(offset, e.getMessage());
    }
  }

  private static boolean isVersionNumberInRange(long version, long offset) {
    return version >= 1 && version <= VersionedDocument.VERSION_BASE + offset;
  }

  /**
   * Reserves the version number of a record whose format is newer than this release reads. A later
   * release accepts that record, and would ignore another record with the same number.
   */
  private void reserveVersionNumber(String key, long offset) {
    Matcher matcher = keyPattern.matcher(key);
    long version = matcher.matches() ? Long.parseLong(matcher.group(1)) : 0;
    if (isVersionNumberInRange(version, offset)) {
      highestVersion = Math.max(highestVersion, version);
    }
  }

  void reportInvalidRecord(long offset, @Nullable String reason) {
    InvalidRecord invalidRecord =
        new InvalidRecord(offset, String.valueOf(reason).lines().findFirst().orElse(""));
    onInvalidRecord.accept(invalidRecord);
    if (offset > lastInvalidRecord.offset()) {
      lastInvalidRecord = invalidRecord;
    }
  }

  private boolean isValid(Entry<T> entry) {
    if (entry.isValid == null) {
      try {
        validator.accept(entry.document);
        entry.isValid = true;
      } catch (RuntimeException e) {
        // Every exception marks the record as invalid. If it propagated, it would stop every reader
        // at this record, at every start.
        entry.isValid = false;
        reportInvalidRecord(entry.offset, e.getMessage());
      }
    }
    return entry.isValid;
  }

  private Stream<Entry<T>> streamValidEntriesNewestFirst() {
    return entriesByVersion.descendingMap().values().stream().filter(this::isValid);
  }

  Optional<T> findNewest() {
    return streamValidEntriesNewestFirst().findFirst().map(entry -> entry.document);
  }

  List<T> getHistory() {
    return streamValidEntriesNewestFirst().map(entry -> entry.document).toList();
  }

  /**
   * Whether the record with {@code key} was accepted as a version, even if it has since been
   * deleted.
   */
  boolean wasAccepted(String key) {
    return acceptedKeys.contains(key);
  }

  long getNewestOffset() {
    return streamValidEntriesNewestFirst().findFirst().map(entry -> entry.offset).orElse(-1L);
  }

  /**
   * Returns the last invalid record, or empty if a valid version follows it, either in this log or
   * at {@code otherValidOffset}.
   */
  Optional<InvalidRecord> findUnresolvedInvalidRecord(long otherValidOffset) {
    long validOffset = Math.max(otherValidOffset, getNewestOffset());
    return Optional.of(lastInvalidRecord)
        .filter(invalidRecord -> invalidRecord.offset() > validOffset);
  }

  /**
   * Returns the keys that the next write may delete: rejected records, then old versions from the
   * oldest. The newest valid version is never included.
   */
  List<String> getObsoleteKeys() {
    long newestVersion = findNewest().map(VersionedDocument::version).orElse(0L);
    Deque<String> obsoleteKeys = new ArrayDeque<>();
    long totalBytes = 0;
    int versionCount = 0;
    for (Entry<T> entry : entriesByVersion.headMap(newestVersion, false).descendingMap().values()) {
      totalBytes += entry.sizeBytes;
      // The 2 counts the newest version and the version that is about to be written.
      if (++versionCount + 2 > maxRetainedVersions || totalBytes > MAX_RETAINED_BYTES) {
        obsoleteKeys.addFirst(entry.key);
      }
    }
    rejectedKeys.forEach(obsoleteKeys::addFirst);
    return List.copyOf(obsoleteKeys);
  }
}
