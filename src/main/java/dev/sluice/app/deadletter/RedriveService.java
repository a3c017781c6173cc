package dev.sluice.app.deadletter;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.controlplane.InvalidRecordLogger;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.kafka.transaction.TransactionAdmin;
import dev.sluice.app.kafka.transaction.TransactionRecovery;
import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Redrives dead letters through the retry topic exactly once. A redrive is a sequence of steps,
 * each of which is one transaction. Progress is stored in Kafka and in the cursor, so any instance
 * or CLI command can execute the next one. Thread-safe.
 */
public final class RedriveService {
  /**
   * The consumer settings for the dead-letter topic. The poll budget cannot count the headers of a
   * record with no key and no value, and one fetch can hold many such dead letters.
   */
  static final Map<String, Object> SINGLE_RECORD_POLLS =
      Map.of(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, 1);

  private static final Logger LOG = LoggerFactory.getLogger(RedriveService.class);

  private static final int REQUEST_TIMEOUT_MS = 20_000;

  /**
   * Selects the dead letters for one step. A null {@code tenant} or {@code reason} matches all.
   *
   * @param cursor from the previous step, or null for the first. The first step fixes the end
   *     offsets, so an event that is dead-lettered again is not redriven in a loop
   */
  public record StepRequest(
      @Nullable Tenant tenant,
      @Nullable Reason reason,
      boolean dryRun,
      @Nullable PartitionOffsetCursor cursor) {}

  /** The next offset and the end offset of each partition, indexed by partition number. */
  public record PartitionOffsetCursor(List<Long> next, List<Long> end) {
    public PartitionOffsetCursor {
      next = List.copyOf(next);
      end = List.copyOf(end);
    }
  }

  /**
   * The result of one step.
   *
   * @param tooLarge the number of dead letters that exceed the retry topic's size limit. A redrive
   *     sends them after {@code max.message.bytes} has been raised
   * @param read the number of offsets read in this step
   * @param remaining the number of offsets left to read
   */
  public record StepResult(
      long sent, long tooLarge, long read, long remaining, PartitionOffsetCursor cursor) {}

  private final Configuration config;
  private final AdminFacade admin;
  private final TopicRecordClient recordClient;
  private final RedriveOffsetStore offsetStore;
  private final InvalidRecordLogger invalidRecordLogger;

  public RedriveService(Configuration config, AdminFacade admin) {
    this.config = config;
    this.admin = admin;
    recordClient = new TopicRecordClient(config.kafka());
    offsetStore = new RedriveOffsetStore(config, admin);
    invalidRecordLogger = new InvalidRecordLogger(config.topics().deadLetter());
  }

  public synchronized StepResult executeStep(StepRequest request, String author) {
    TopicInfo deadLetterTopic = describeRequiredTopic(config.topics().deadLetter());
    TopicInfo retryTopic = describeRequiredTopic(config.topics().retry());
    try (RedriveSender sender =
            request.dryRun() ? null : new RedriveSender(config.name(), recordClient, retryTopic);
        KafkaConsumer<byte[], byte[]> consumer = recordClient.createConsumer(SINGLE_RECORD_POLLS)) {
      if (sender != null) {
        completeLastTransaction(retryTopic);
        sender.beginTransaction();
      }
      RedriveStep step =
          new RedriveStep(
              config.name(),
              request,
              offsetStore.loadOffsets(deadLetterTopic, sender != null),
              RecordSizeLimit.of(retryTopic.getLimits()),
              firstPart -> assembleParts(firstPart, retryTopic),
              sender);
      StepResult result = step.processDeadLetters(consumer, deadLetterTopic.listPartitions());
      if (sender != null) {
        sender.commitTransaction(offsetStore.createRecords(step.createOffsetCommit(result)));
      }
      if (result.sent() > 0 && sender != null) {
        LOG.info(
            "Redrove {} dead letters, by {} (tenant: {}, reason: {})",
            result.sent(),
            author,
            request.tenant() == null ? "any" : '"' + request.tenant().toEscapedName() + '"',
            Objects.toString(request.reason(), "any"));
      }
      return result;
    } catch (KafkaException e) {
      if (Stream.of(e, e.getCause())
          .anyMatch(cause ->
              cause instanceof ProducerFencedException
                  || cause instanceof InvalidProducerEpochException)) {
        throw RequestRejectedException.conflict(
            "another redrive has started. Nothing was sent twice. Retry when it has finished");
      }
      throw e;
    }
  }

  /**
   * Completes an earlier transaction whose marker was lost. Its records would otherwise get the
   * result of the next transaction.
   */
  private void completeLastTransaction(TopicInfo retryTopic) {
    TransactionAdmin transactionAdmin = new TransactionAdmin(admin, config.name());
    List<TopicInfo> topics =
        new ArrayList<>(admin.describeTopics(offsetStore.getTopicNames()).values());
    topics.add(retryTopic);
    new TransactionRecovery(
            transactionAdmin, _ -> TopicInfo.listAllPartitions(topics), recordClient)
        .completeLastTransaction(transactionAdmin.getRedriveTransactionalId());
  }

  private DeadLetterHeaders.@Nullable DeadLetterRecord assembleParts(
      ConsumerRecord<byte[], byte[]> firstPart, TopicInfo retryTopic) {
    try {
      return new DeadLetterAssembler(
              firstPart, DeadLetterHeaders.getMaxRecordBytes(retryTopic.getMaxMessageBytes()))
          .assembleParts(
              recordClient,
              admin.fetchEndOffset(
                  new TopicPartition(firstPart.topic(), firstPart.partition()),
                  REQUEST_TIMEOUT_MS));
    } catch (IllegalArgumentException e) {
      invalidRecordLogger.logRecord(
          firstPart.partition(), firstPart.offset(), "is not redriven: " + e.getMessage());
      return null;
    }
  }

  private TopicInfo describeRequiredTopic(String name) {
    return admin
        .describeTopic(name)
        .orElseThrow(() -> RequestRejectedException.notFound("topic " + name + " does not exist"));
  }

  /**
   * Whether {@code key}, from the deployment topic, is the key of a {@link RedriveOffsetCommit}.
   */
  public static boolean isOffsetCommitKey(String key) {
    return key.startsWith(RedriveOffsetCommit.KEY_PREFIX);
  }
}
