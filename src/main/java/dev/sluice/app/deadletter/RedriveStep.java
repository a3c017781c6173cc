package dev.sluice.app.deadletter;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.sluice.app.kafka.TopicRangeReader;
import dev.sluice.event.Reason;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads and sends the dead letters of one redrive transaction. Without a sender it is a dry run,
 * and only counts them. An instance is used once.
 */
final class RedriveStep {
  /**
   * Bounds the duration of a step, whose open transaction blocks the consumers of the retry topic.
   */
  private static final long MAX_DURATION_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(30);

  private final String deploymentName;
  private final RedriveService.StepRequest request;
  private final RedriveOffsetCommit.DeadLetterFilter filter;
  private final RedriveOffsets committedOffsets;
  private final RecordSizeLimit sizeLimit;
  private final Function<
          ConsumerRecord<byte[], byte[]>, DeadLetterHeaders.@Nullable DeadLetterRecord>
      assembler;
  private final @Nullable RedriveSender sender;
  private final Map<Integer, Long> firstDeferredOffsets = new HashMap<>();
  private long deadlineNanos;
  private boolean isStopped;
  private long sentCount;
  private long tooLargeCount;

  /**
   * Creates a step. {@code assembler} reassembles a split dead letter from its first part, or
   * returns null if the dead letter is invalid.
   */
  RedriveStep(
      String deploymentName,
      RedriveService.StepRequest request,
      RedriveOffsets committedOffsets,
      RecordSizeLimit sizeLimit,
      Function<ConsumerRecord<byte[], byte[]>, DeadLetterHeaders.@Nullable DeadLetterRecord>
          assembler,
      @Nullable RedriveSender sender) {
    this.deploymentName = deploymentName;
    this.request = request;
    this.committedOffsets = committedOffsets;
    this.sizeLimit = sizeLimit;
    this.assembler = assembler;
    this.sender = sender;
    filter = RedriveOffsets.createFilter(request.tenant(), Objects.toString(request.reason(), ""));
  }

  /** Processes dead letters until the end offsets, or until {@link #MAX_DURATION_NANOS} elapses. */
  RedriveService.StepResult processDeadLetters(
      Consumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {
    RedriveService.PartitionOffsetCursor startCursor = resolveStartCursor(consumer, partitions);
    consumer.assign(partitions);
    Map<TopicPartition, Long> endOffsets = new HashMap<>();
    for (TopicPartition partition : partitions) {
      consumer.seek(partition, startCursor.next().get(partition.partition()));
      endOffsets.put(partition, startCursor.end().get(partition.partition()));
    }
    TopicRangeReader reader = new TopicRangeReader(consumer, endOffsets, STALL_TIMEOUT);
    deadlineNanos = System.nanoTime() + MAX_DURATION_NANOS;
    while (!reader.isComplete() && !isStopped && !isPastDeadline()) {
      reader.pollOnce(this::processOrDeferRecord);
    }
    List<Long> nextOffsets = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      int index = partition.partition();
      long position = Math.min(consumer.position(partition), startCursor.end().get(index));
      nextOffsets.add(firstDeferredOffsets.getOrDefault(index, position));
    }
    RedriveService.PartitionOffsetCursor endCursor =
        new RedriveService.PartitionOffsetCursor(nextOffsets, startCursor.end());
    long remainingCount = countRemainingOffsets(endCursor);
    return new RedriveService.StepResult(
        sentCount,
        tooLargeCount,
        countRemainingOffsets(startCursor) - remainingCount,
        remainingCount,
        endCursor);
  }

  /**
   * Processes {@code record}, or defers it to the next step if this step has stopped. The
   * consumer's position may already be past the record, so the first deferred offset of each
   * partition is committed instead.
   */
  private void processOrDeferRecord(ConsumerRecord<byte[], byte[]> record) {
    if (!isStopped && processRecord(record)) {
      isStopped = isPastDeadline();
    } else {
      isStopped = true;
      firstDeferredOffsets.putIfAbsent(record.partition(), record.offset());
    }
  }

  private boolean isPastDeadline() {
    return System.nanoTime() - deadlineNanos >= 0;
  }

  /** Creates the offset commit to write in the same transaction as the records of this step. */
  RedriveOffsetCommit createOffsetCommit(RedriveService.StepResult result) {
    List<Long> nextOffsets = result.cursor().next();
    return committedOffsets.createOffsetCommit(
        filter,
        sizeLimit,
        IntStream.range(0, nextOffsets.size())
            .boxed()
            .collect(toMap(index -> index, nextOffsets::get)));
  }

  /**
   * Returns the offsets at which this step starts. A dry run starts at the request's cursor. A real
   * step starts at the committed offsets, so that it never commits past an unread record.
   */
  private RedriveService.PartitionOffsetCursor resolveStartCursor(
      Consumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {
    Map<TopicPartition, Long> logStartOffsets = consumer.beginningOffsets(partitions);
    Map<TopicPartition, Long> logEndOffsets = consumer.endOffsets(partitions);
    RedriveService.PartitionOffsetCursor requestCursor = request.cursor();
    List<Long> nextOffsets = new ArrayList<>();
    List<Long> endOffsets = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      int index = partition.partition();
      long startOffset =
          Math.max(
              requireNonNull(logStartOffsets.get(partition)),
              committedOffsets.findStartOffset(filter, sizeLimit, index));
      long endOffset = requireNonNull(logEndOffsets.get(partition));
      if (requestCursor != null) {
        startOffset =
            sender == null
                ? Math.max(startOffset, getOffsetOrZero(requestCursor.next(), index))
                : startOffset;
        endOffset = Math.min(endOffset, getOffsetOrZero(requestCursor.end(), index));
      }
      nextOffsets.add(startOffset);
      endOffsets.add(Math.max(startOffset, endOffset));
    }
    return new RedriveService.PartitionOffsetCursor(nextOffsets, endOffsets);
  }

  private static long getOffsetOrZero(List<Long> offsets, int partition) {
    return partition < offsets.size() ? offsets.get(partition) : 0;
  }

  private static long countRemainingOffsets(RedriveService.PartitionOffsetCursor cursor) {
    return IntStream.range(0, cursor.end().size())
        .mapToLong(i -> cursor.end().get(i) - cursor.next().get(i))
        .sum();
  }

  /** Sends or skips {@code record}. Returns false if it must be deferred to the next step. */
  private boolean processRecord(ConsumerRecord<byte[], byte[]> record) {
    DeadLetterHeaders deadLetter = DeadLetterHeaders.parse(record.headers(), deploymentName);
    // A split dead letter is identified by the offset of its first part.
    if (deadLetter == null
        || deadLetter.part() > 1
        // A malformed dead letter contains no event, and would only be dead-lettered again.
        || deadLetter.reason().equals(Reason.MALFORMED.toString())
        || !(filter.reason().isEmpty() || filter.reason().equals(deadLetter.reason()))
        || (request.tenant() != null && !deadLetter.mayBelongTo(request.tenant()))) {
      return true;
    }
    if (deadLetter.part() == 1 && sentCount > 0) {
      // Defers the split dead letter, because reassembling it could exceed the transaction timeout,
      // which started at the first send.
      return false;
    }
    DeadLetterHeaders.DeadLetterRecord completeRecord =
        deadLetter.part() == 0
            ? new DeadLetterHeaders.DeadLetterRecord(record.key(), record.value(), record.headers())
            : assembler.apply(record);
    if (completeRecord == null
        || (request.tenant() != null && !request.tenant().equals(completeRecord.resolveTenant()))) {
      return true;
    }
    DeadLetterHeaders.DeadLetterRecord content =
        new DeadLetterHeaders.DeadLetterRecord(
            completeRecord.key(),
            completeRecord.value(),
            DeadLetterHeaders.addRedrivenHeader(completeRecord.headers(), deploymentName));
    if (committedOffsets.wasRedriven(deadLetter, content, record.partition(), record.offset())) {
      return true;
    }
    if (!sizeLimit.acceptsRecord(content)) {
      tooLargeCount++;
      return true;
    }
    sentCount++;
    if (sender != null) {
      sender.sendRecord(record.partition(), content);
    }
    return true;
  }
}
