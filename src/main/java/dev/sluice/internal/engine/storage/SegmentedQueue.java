package dev.sluice.internal.engine.storage;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.event.RawEvent;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A durable FIFO queue of events, stored as numbered segments. Each segment is written once, read
 * by key and deleted once, so the cost of a removal does not depend on the queue's history. An
 * event that is removed before the next flush is never written.
 */
public final class SegmentedQueue {
  /**
   * The target size of a segment. It amortizes a write over about 70 small events, and is still
   * cheap to read for one event.
   */
  private static final int SEGMENT_BYTES = 16 * 1024;

  /**
   * A queued event.
   *
   * @param ticket orders the event relative to those that return from the retry topic
   * @param arrivedMs the monotonic time at which the event began to wait
   * @param excess null unless the event's retry record was deferred
   * @param storedBytes the encoded size of this entry
   */
  public record QueuedEvent(
      long ticket,
      long arrivedMs,
      @Nullable ExcessDetails excess,
      RawEvent event,
      int storedBytes) {}

  private final SegmentStore segmentStore;
  private final long backlogId;
  private final byte queueType;
  private long headIndex;
  private int headOffset = ByteReader.CONTENT_OFFSET;
  private long tailIndex;

  /** The bytes of the queue's first segment, if it has been loaded from the store. */
  private byte @Nullable [] headSegment;

  /** The queue's last segment, which receives appended events and has not been written yet. */
  private @Nullable ByteWriter tailSegment;

  private @Nullable QueuedEvent headEntry;

  /**
   * The initial capacity of the next segment. A queue that has filled one is likely to fill
   * another.
   */
  private int expectedTailBytes;

  /** The number of entries whose retry record has not been written. */
  private long pendingRetryCount;

  // The position of the first entry that may have a pending retry record. It is never before the
  // head, and is valid only while pendingRetryCount is positive.
  private long retryIndex;
  private int retryOffset;

  /** Creates an empty queue whose segment keys contain {@code backlogId} and {@code queueType}. */
  public SegmentedQueue(SegmentStore segmentStore, long backlogId, byte queueType) {
    this.segmentStore = segmentStore;
    this.backlogId = backlogId;
    this.queueType = queueType;
  }

  /** Appends an event. If {@code excess} is not null, the event's retry record is pending. */
  public void append(long ticket, long arrivedMs, @Nullable ExcessDetails excess, RawEvent event) {
    int sizeBefore = tailSegment == null ? 0 : tailSegment.getSize();
    if (tailSegment == null) {
      tailSegment =
          new ByteWriter(Math.max(expectedTailBytes, EventCodec.estimateEncodedBytes(event)))
              .setVersion(ByteWriter.VERSION_5);
    }
    if (excess != null && pendingRetryCount++ == 0) {
      retryIndex = tailIndex;
      retryOffset = tailSegment.getSize();
    }
    tailSegment.writeVarLong(ticket).writeVarLong(arrivedMs).writeBoolean(excess != null);
    if (excess != null) {
      tailSegment.writeVarLong(excess.retryAfterMs()).writeString(excess.cause());
    }
    EventCodec.write(event, tailSegment);
    segmentStore.addUnwrittenBytes(tailSegment.getSize() - sizeBefore);
    if (tailSegment.getSize() >= SEGMENT_BYTES) {
      flush();
      expectedTailBytes = SEGMENT_BYTES + SEGMENT_BYTES / 16;
    }
  }

  /** Returns the first entry, or null if the queue is empty. May read the store. */
  public @Nullable QueuedEvent peek() {
    if (headEntry == null) {
      if (headIndex < tailIndex) {
        headEntry = readEntry(new ByteReader(loadHeadSegment(), headOffset));
      } else if (tailSegment != null) {
        headEntry = readEntry(tailSegment.createReaderAt(headOffset));
      }
    }
    return headEntry;
  }

  private byte[] loadHeadSegment() {
    if (headSegment == null) {
      headSegment = segmentStore.loadSegment(createKey(headIndex));
    }
    return headSegment;
  }

  private static QueuedEvent readEntry(ByteReader in) {
    int startOffset = in.getPosition();
    return new QueuedEvent(
        in.readVarLong(),
        in.readVarLong(),
        in.hasVersionAtLeast(ByteWriter.VERSION_5) && in.readBoolean()
            ? new ExcessDetails(in.readVarLong(), in.readString())
            : null,
        EventCodec.read(in),
        in.getPosition() - startOffset);
  }

  public boolean hasPendingRetries() {
    return pendingRetryCount > 0;
  }

  /** Passes the pending retries of one segment to {@code writer}, in order. One must be pending. */
  public void takePendingRetries(BiConsumer<RawEvent, ExcessDetails> writer) {
    boolean isTail = retryIndex == tailIndex;
    byte[] segment =
        isTail
            ? requireNonNull(tailSegment).toBytes()
            : segmentStore.readSegment(createKey(retryIndex));
    ByteReader in = new ByteReader(segment, retryOffset);
    while (pendingRetryCount > 0 && in.getPosition() < segment.length) {
      QueuedEvent entry = readEntry(in);
      if (entry.excess() != null) {
        pendingRetryCount--;
        writer.accept(entry.event(), entry.excess());
      }
    }
    retryIndex++;
    retryOffset = ByteReader.CONTENT_OFFSET;
  }

  /**
   * Removes the first entry, which the caller passes as {@link #peek} returned it.
   *
   * @return the details of the entry's retry record if that is pending, and otherwise null
   */
  @SuppressWarnings("ReferenceEquality") // An equal entry of another queue is not the head.
  public @Nullable ExcessDetails removeHead(QueuedEvent head) {
    if (head != headEntry) {
      throw new IllegalStateException(
          "the entry with ticket %d is not the result of the last peek()".formatted(head.ticket()));
    }
    boolean isAtRetryPosition =
        pendingRetryCount > 0 && retryIndex == headIndex && retryOffset == headOffset;
    advanceHead(head.storedBytes());
    if (!isAtRetryPosition) {
      return null;
    }
    retryIndex = headIndex;
    retryOffset = headOffset;
    pendingRetryCount -= head.excess() == null ? 0 : 1;
    return head.excess();
  }

  private void advanceHead(int entryBytes) {
    headEntry = null;
    headOffset += entryBytes;
    if (headIndex < tailIndex) {
      if (headOffset == loadHeadSegment().length) {
        segmentStore.deleteSegment(createKey(headIndex++));
        headOffset = ByteReader.CONTENT_OFFSET;
        unloadHeadSegment();
      }
    } else if (tailSegment != null && headOffset == tailSegment.getSize()) {
      segmentStore.addUnwrittenBytes(-tailSegment.getSize());
      tailSegment = null;
      headOffset = ByteReader.CONTENT_OFFSET;
    }
  }

  /** Releases the cached head segment and head entry. */
  public void unloadHeadSegment() {
    if (headSegment != null) {
      segmentStore.unloadSegment(headSegment);
    }
    headSegment = null;
    headEntry = null;
  }

  /** Writes the appended entries that are still queued as a new segment. */
  public void flush() {
    expectedTailBytes = 0;
    if (tailSegment == null) {
      return;
    }
    if (headIndex == tailIndex) {
      segmentStore.writeSegment(createKey(tailIndex++), tailSegment.toBytesFrom(headOffset));
      retryOffset -= headOffset - ByteReader.CONTENT_OFFSET;
      headOffset = ByteReader.CONTENT_OFFSET;
      headEntry = null;
    } else {
      segmentStore.writeSegment(createKey(tailIndex++), tailSegment.toBytes());
    }
    segmentStore.addUnwrittenBytes(-tailSegment.getSize());
    tailSegment = null;
  }

  private byte[] createKey(long segmentIndex) {
    return StoreKeys.createSegmentKey(backlogId, queueType, segmentIndex);
  }

  /** Encodes the positions of the queue's head and tail. Call {@link #flush} first. */
  public void encodeHeadAndTail(ByteWriter out) {
    out.writeVarLong(headIndex).writeVarLong(headOffset).writeVarLong(tailIndex);
  }

  public void decodeHeadAndTail(ByteReader in) {
    headIndex = in.readVarLong();
    headOffset = in.readVarInt();
    tailIndex = in.readVarLong();
  }

  public void encodePendingRetries(ByteWriter out) {
    out.writeVarLong(pendingRetryCount);
    if (pendingRetryCount > 0) {
      out.writeVarLong(retryIndex).writeVarLong(retryOffset);
    }
  }

  public void decodePendingRetries(ByteReader in) {
    pendingRetryCount = in.readVarLong();
    if (pendingRetryCount > 0) {
      retryIndex = in.readVarLong();
      retryOffset = in.readVarInt();
    }
  }
}
