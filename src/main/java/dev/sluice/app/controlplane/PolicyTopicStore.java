package dev.sluice.app.controlplane;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.event.TopicLimits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads and writes a deployment's policies topic, and holds the active versions and their history.
 * Thread-safe.
 *
 * <p>Writes use optimistic concurrency. A writer reads to the end of the topic, appends the next
 * version, and reads on to check that its record was the first with that version number.
 */
public final class PolicyTopicStore implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PolicyTopicStore.class);
  private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(15);
  private static final int RETAINED_POLICY_VERSIONS = 100;
  private static final int RETAINED_CONTROLS_VERSIONS = 2;

  /**
   * The maximum number of attempts to publish a version. One concurrent writer succeeds in each
   * attempt, so this many concurrent writers all succeed.
   */
  private static final int MAX_WRITE_ATTEMPTS = 50;

  private final KafkaSettings kafkaSettings;
  private final ExtractorCapabilities extractorCapabilities;
  private final TopicRecordClient recordClient;
  private final PolicyTopicTailer tailer;
  private final ConsumerGroupAdmin groupAdmin;
  private final InvalidRecordLogger invalidRecordLogger;
  private final ActivePolicySupplier activePolicies =
      new ActivePolicySupplier(this::writeLocalSnapshot);
  private final Object writeLock = new Object();
  private final @Nullable InstanceContext instanceContext;
  private VersionLog<PolicyVersion> policyLog = createPolicyLog();
  private VersionLog<ControlsVersion> controlsLog = createControlsLog();
  private volatile Optional<String> invalidRecordMessage = Optional.empty();
  private volatile String fileDigest = "";

  /**
   * The settings that only an instance supplies. A CLI command neither creates the topic nor keeps
   * a snapshot.
   *
   * @param topicSpec the topic to create if it is missing
   * @param stateId see {@link LocalPolicySnapshot}
   */
  public record InstanceContext(NewTopic topicSpec, Path snapshotFile, String stateId) {}

  public PolicyTopicStore(
      Configuration config, AdminFacade admin, @Nullable InstanceContext instanceContext) {
    this.instanceContext = instanceContext;
    kafkaSettings = config.kafka();
    extractorCapabilities = config.getExtractorCapabilities();
    recordClient = new TopicRecordClient(kafkaSettings);
    groupAdmin = admin.getGroup(config.name());
    invalidRecordLogger = new InvalidRecordLogger(getTopicName(config.name()));
    tailer =
        new PolicyTopicTailer(
            admin,
            recordClient,
            getTopicName(config.name()),
            new TopicListener(),
            existingTopic ->
                instanceContext == null
                    ? existingTopic
                    : Optional.of(
                        ensureCompactedTopic(existingTopic, admin, instanceContext.topicSpec())));
  }

  /**
   * Creates the topic if it is missing, and enables compaction. A broker with topic auto-creation
   * recreates a deleted topic with {@code cleanup.policy=delete}.
   */
  private static TopicInfo ensureCompactedTopic(
      Optional<TopicInfo> existingTopic, AdminFacade admin, NewTopic topicSpec) {
    TopicInfo topic = existingTopic.orElseGet(() -> admin.createTopic(topicSpec));
    return topic.getCleanupPolicy().equals(TopicConfig.CLEANUP_POLICY_COMPACT)
        ? topic
        : admin.setTopicConfig(
            topic.name(), TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_COMPACT);
  }

  public static String getTopicName(String deploymentName) {
    return deploymentName + "-limiter-policies";
  }

  private VersionLog<PolicyVersion> createPolicyLog() {
    return new VersionLog<>(
        "policies",
        version -> version.parsePolicies(TopicLimits.DEFAULT_MAX_MESSAGE_BYTES),
        RETAINED_POLICY_VERSIONS,
        this::logIgnoredRecord);
  }

  private VersionLog<ControlsVersion> createControlsLog() {
    return new VersionLog<>(
        "controls",
        version -> version.toControls(0, TopicLimits.DEFAULT_MAX_MESSAGE_BYTES),
        RETAINED_CONTROLS_VERSIONS,
        this::logIgnoredRecord);
  }

  private void logIgnoredRecord(VersionLog.InvalidRecord invalidRecord) {
    logInvalidRecord(0, invalidRecord.offset(), "is ignored: " + invalidRecord.reason());
  }

  /**
   * Logs an invalid record, but only on an instance. A CLI command logs just {@link
   * #invalidRecordMessage}.
   */
  private void logInvalidRecord(int partition, long offset, String problem) {
    if (instanceContext != null) {
      invalidRecordLogger.logRecord(partition, offset, problem);
    }
  }

  /** Loads the local snapshot, if any, and starts tailing the topic. */
  public void start() {
    if (instanceContext != null) {
      LocalPolicySnapshot.readFromFile(instanceContext.snapshotFile(), instanceContext.stateId())
          .ifPresent(snapshot -> {
            fileDigest = snapshot.fileDigest();
            activePolicies.applyVersions(
                Optional.of(snapshot.policies()), Optional.of(snapshot.controls()));
          });
    }
    tailer.start();
  }

  /**
   * Rejects a change of the controls if the topic is empty although the deployment has committed
   * offsets. The next instance to start would republish its snapshot, and overwrite the change.
   */
  void requireControlsOnTopic() {
    if (activePolicies.findPolicyVersion().isEmpty()
        && !groupAdmin.fetchCommittedOffsets().isEmpty()) {
      throw RequestRejectedException.unavailable(
          "topic %s has lost its policies and controls. Start Sluice first, which restores them"
              .formatted(tailer.getTopicName()));
    }
  }

  ExtractorCapabilities getExtractorCapabilities() {
    return extractorCapabilities;
  }

  public ActivePolicySupplier getActivePolicies() {
    return activePolicies;
  }

  /** Waits until every version that has been published so far is applied. */
  public void awaitCaughtUp() {
    tailer.awaitCaughtUp(CATCH_UP_TIMEOUT);
  }

  /** Returns the retained versions of the policies, newest first. */
  public synchronized List<PolicyVersion> getPolicyHistory() {
    return policyLog.getHistory();
  }

  public Optional<String> getReadErrorMessage() {
    return tailer
        .getLastError()
        .map(e ->
            kafkaSettings.redactSecrets(
                "Topic %s cannot be read (%s), so the last known policies remain active"
                    .formatted(
                        tailer.getTopicName(),
                        String.valueOf(e.getMessage()).replaceFirst("\\.? Call: .*", ""))));
  }

  public Optional<String> getInvalidRecordMessage() {
    return invalidRecordMessage;
  }

  /**
   * Returns the digest of the policies that this instance last read from its configuration file.
   */
  String getFileDigest() {
    return fileDigest;
  }

  void setFileDigest(String digest) {
    if (!digest.equals(fileDigest)) {
      fileDigest = digest;
      writeLocalSnapshot();
    }
  }

  private synchronized void writeLocalSnapshot() {
    if (instanceContext != null) {
      activePolicies
          .findPolicyVersion()
          .ifPresent(activeVersion ->
              new LocalPolicySnapshot(
                      LocalPolicySnapshot.CURRENT_FORMAT,
                      instanceContext.stateId(),
                      fileDigest,
                      activeVersion,
                      activePolicies.getControlsVersion())
                  .writeToFile(instanceContext.snapshotFile()));
    }
  }

  /**
   * Calls {@code versionFactory} with the next version number, and publishes its result, if any.
   * The factory is called again if a concurrent writer takes that number first.
   */
  Optional<PolicyVersion> editPolicies(LongFunction<Optional<PolicyVersion>> versionFactory) {
    return publishNextVersion(() -> policyLog, versionFactory);
  }

  Optional<ControlsVersion> editControls(LongFunction<Optional<ControlsVersion>> versionFactory) {
    return publishNextVersion(() -> controlsLog, versionFactory);
  }

  private <T extends VersionedDocument> Optional<T> publishNextVersion(
      Supplier<VersionLog<T>> logSupplier, LongFunction<Optional<T>> versionFactory) {
    synchronized (writeLock) {
      for (int attempt = 0; attempt < MAX_WRITE_ATTEMPTS; attempt++) {
        awaitCaughtUp();
        Optional<T> nextDocument;
        String key;
        List<String> obsoleteKeys;
        synchronized (this) {
          // The version number and the active versions must come from the same topic position.
          activePolicies.applyVersions(policyLog.findNewest(), controlsLog.findNewest());
          VersionLog<T> versionLog = logSupplier.get();
          nextDocument = versionFactory.apply(versionLog.getNextVersion());
          if (nextDocument.isEmpty()) {
            return nextDocument;
          }
          key = versionLog.createKey(nextDocument.get().version());
          obsoleteKeys = versionLog.getObsoleteKeys();
        }
        writeDocument(key, nextDocument.get(), obsoleteKeys);
        synchronized (this) {
          if (logSupplier.get().wasAccepted(key)) {
            return nextDocument;
          }
        }
      }
    }
    throw RequestRejectedException.conflict(
        "the change conflicted with concurrent changes "
            + MAX_WRITE_ATTEMPTS
            + " times. Try again");
  }

  private void writeDocument(String key, VersionedDocument document, List<String> obsoleteKeys) {
    try {
      recordClient.writeRecordAndTombstones(
          tailer.getTopicName(), key, VersionedJsonCodec.encode(document), obsoleteKeys);
      awaitCaughtUp();
    } catch (KafkaException e) {
      if (e instanceof TimeoutException || e.getCause() instanceof TimeoutException) {
        throw new SluiceFatalException(
            "Kafka did not confirm the change in time, so it may or may not take effect");
      }
      throw e;
    }
  }

  private final class TopicListener implements PolicyTopicTailer.Listener {
    @Override
    public void onReadFromStart() {
      synchronized (PolicyTopicStore.this) {
        policyLog = createPolicyLog();
        controlsLog = createControlsLog();
        activePolicies.clampVersionNumbers();
      }
    }

    @Override
    public void onRecord(ConsumerRecord<byte[], byte[]> record) {
      String key = PolicyRecordParser.parseKey(record.key());
      long offset = record.offset();
      synchronized (PolicyTopicStore.this) {
        if (record.partition() != 0) {
          logInvalidRecord(record.partition(), offset, "is ignored: only partition 0 is used");
        } else if (controlsLog.ownsKey(key)) {
          Consumer<String> onIgnoredCommand =
              reason -> logInvalidRecord(0, offset, "has a command that is ignored: " + reason);
          controlsLog.applyRecord(
              key,
              record.value(),
              offset,
              value -> PolicyRecordParser.parseControls(value, onIgnoredCommand));
        } else if (policyLog.ownsKey(key)) {
          policyLog.applyRecord(key, record.value(), offset, PolicyRecordParser::parsePolicies);
        } else if (record.value() != null
            && !key.startsWith(PolicyRecordParser.REDRIVE_KEY_PREFIX)) {
          policyLog.reportInvalidRecord(offset, PolicyRecordParser.UNRECOGNIZED_RECORD_REASON);
        }
      }
    }

    @Override
    public void onCaughtUp() {
      Map<String, VersionedDocument> lostDocuments = new HashMap<>();
      synchronized (PolicyTopicStore.this) {
        activePolicies.applyVersions(policyLog.findNewest(), controlsLog.findNewest());
        Optional<String> message =
            policyLog
                .findUnresolvedInvalidRecord(-1)
                .or(() -> controlsLog.findUnresolvedInvalidRecord(policyLog.getNewestOffset()))
                .map(invalidRecord ->
                    invalidRecordLogger.formatMessage(
                        0,
                        invalidRecord.offset(),
                        "is ignored: "
                            + invalidRecord.reason()
                            + ". The last valid version remains active"));
        message
            .filter(_ -> instanceContext == null && !message.equals(invalidRecordMessage))
            .ifPresent(LOG::warn);
        invalidRecordMessage = message;
        if (instanceContext != null) {
          activePolicies
              .findPolicyVersion()
              .ifPresent(activeVersion ->
                  collectVersionMissingFromTopic(
                      policyLog, activeVersion, activeVersion::withVersion, lostDocuments));
          collectVersionMissingFromTopic(
              controlsLog,
              activePolicies.getControlsVersion(),
              activePolicies.getControlsVersion()::withVersion,
              lostDocuments);
        }
      }
      lostDocuments.forEach((key, document) -> {
        LOG.warn(
            "Topic {} has lost {}, which is being republished",
            tailer.getTopicName(),
            key.substring(0, key.lastIndexOf('/')));
        recordClient.writeRecordAndTombstones(
            tailer.getTopicName(), key, VersionedJsonCodec.encode(document), List.of());
      });
    }

    /**
     * Adds {@code activeVersion} to {@code lostDocuments} if the topic lacks it, so that deleting
     * the topic does not undo a live edit or a pause at the next start.
     */
    private <T extends VersionedDocument> void collectVersionMissingFromTopic(
        VersionLog<T> versionLog,
        T activeVersion,
        LongFunction<T> withVersion,
        Map<String, VersionedDocument> lostDocuments) {
      if (versionLog.findNewest().map(VersionedDocument::version).orElse(0L)
          < activeVersion.version()) {
        long version = Math.max(activeVersion.version(), versionLog.getNextVersion());
        lostDocuments.put(versionLog.createKey(version), withVersion.apply(version));
      }
    }
  }

  @Override
  public void close() {
    tailer.close();
  }
}
