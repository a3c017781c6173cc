package dev.sluice.internal.engine;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.sluice.event.Reason;
import dev.sluice.event.Tenant;
import dev.sluice.guarantees.EventHistory;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.CapConfig;
import dev.sluice.internal.engine.spi.EventSink;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.MaintenanceMode;
import dev.sluice.internal.engine.spi.PartitionOwnership;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.engine.spi.ThrottleDetails;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.PartitionReport;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs a real limiter in a model of its task: an input, a retry topic, stores and transactions. It
 * ticks the limiter only when requested, and {@link #history} shows only committed output.
 */
public final class LimiterHarness implements EventSink<TestEvent> {
  /** Aligned to every window length up to one day. */
  public static final long START_MS = 20_000 * 86_400_000L;

  private static final long COMMIT_INTERVAL_MS = 100;

  /**
   * A record that the limiter reads: an event with a ticket of version 1 or, if {@code event} is
   * null, a probe.
   */
  public record RetryRecord(TestEvent event, RetryTicket ticket, long probeId) {}

  public final EventHistory history = new EventHistory();
  public final InMemoryStore tenantStore = new InMemoryStore();
  public final InMemoryStore backlogStore = new InMemoryStore();
  public final List<RetryRecord> retryTopic = new ArrayList<>();
  public final Map<Long, ThrottleDetails> throttleDetails = new HashMap<>();
  public final Map<Long, ExcessDetails> excessDetails = new HashMap<>();

  /** The event ids of the committed retry records, in order. */
  public final List<Long> retriedIds = new ArrayList<>();

  public Policies policies;
  public long wallMs = START_MS;
  long monotonicMs;
  long commitCount;
  public long reportedLostCount;

  /** The plan of the events that are sent from now on. */
  public String plan;

  public boolean redriving;
  public boolean retryTopicStalled;
  public boolean commitsWithheld;

  /** Selects {@link MaintenanceMode#POLLING}. Takes effect at the next restart. */
  boolean ticksRegularly = true;

  public boolean diskNearlyFull;
  public boolean inputLagging;
  public long maxPageableHeapBytes = Long.MAX_VALUE;
  public long maxPinnedHeapBytes = Long.MAX_VALUE;

  /** The number of excess events in committed transactions, over all owners. */
  long excessCount;

  boolean capMessagesStalled;
  public PartitionLimiter<TestEvent> limiter;

  private final int maxIdleTenants;
  private final List<TestEvent> input = new ArrayList<>();
  private final List<Runnable> commitActions = new ArrayList<>();
  private final Map<Long, ArrivalInfo> sendBacksById = new HashMap<>();
  private final List<byte[]> capMessages = new ArrayList<>();
  private final List<LimiterHarness> peers;
  private final CapConfig capConfig;
  private final int partitionCount;
  private boolean isCommitRequested;
  private int capMessagePosition;
  private int inputPosition;
  private int committedInputPosition;
  private int retryPosition;
  private int committedRetryPosition;
  private long previousOwnersExcessCount;
  private long ownerCount;
  private long lastCommitMs;
  private long nextTickMs;

  public LimiterHarness(Policies policies, int maxIdleTenants) {
    this(policies, maxIdleTenants, null, 1, List.of());
  }

  /** Creates one partition of a {@link CapHarness}. */
  LimiterHarness(
      Policies policies,
      int maxIdleTenants,
      CapConfig capConfig,
      int partitionCount,
      List<LimiterHarness> peers) {
    this.capConfig = capConfig;
    this.partitionCount = partitionCount;
    this.peers = peers;
    this.policies = policies;
    this.maxIdleTenants = maxIdleTenants;
    openLimiter();
  }

  public static LimiterHarness of(Policy policy) {
    return new LimiterHarness(Policies.of(policy), 1000);
  }

  public static LimiterHarness of(Limit... limits) {
    return of(policyBuilder().limits(limits));
  }

  public static Policy.Builder policyBuilder() {
    return Policy.named("default");
  }

  public void changePolicy(Policy policy) {
    policies = Policies.of(policy);
  }

  public void changePolicy(Limit... limits) {
    changePolicy(policyBuilder().limits(limits));
  }

  /** Replaces the pauses and overrides, and keeps the issued commands. */
  public void setControls(Set<String> paused, Map<String, Limit> overrides) {
    policies =
        policies.with(
            new Controls(
                paused.stream().map(Tenant::of).collect(toSet()),
                overrides.entrySet().stream()
                    .collect(toMap(override -> Tenant.of(override.getKey()), Map.Entry::getValue)),
                policies.controls().commands()),
            wallMs);
  }

  /** Issues a command for {@code tenant}, or for all tenants if it is null. */
  public void issueCommand(Controls.Action action, String tenant) {
    Controls previousControls = policies.controls();
    List<Controls.Command> commands = new ArrayList<>(previousControls.commands());
    commands.add(
        new Controls.Command(
            commands.size() + 1, action, tenant == null ? null : Tenant.of(tenant)));
    policies =
        policies.with(
            new Controls(previousControls.paused(), previousControls.overrides(), commands),
            wallMs);
  }

  public PartitionReport runQuery(Question query) {
    limiter.setTime(wallMs, monotonicMs);
    return limiter.answerQuery(query, new PartitionOwnership(0, _ -> true));
  }

  public TenantReport getTenantReport(String tenant) {
    return runQuery(Question.about(Tenant.of(tenant))).tenants().getFirst();
  }

  private void openLimiter() {
    previousOwnersExcessCount = excessCount;
    limiter =
        new PartitionLimiter<>(
            new PartitionLimiter.Settings(
                partitionCount,
                () -> maxIdleTenants,
                ticksRegularly ? MaintenanceMode.POLLING : MaintenanceMode.ON_DEMAND,
                ++ownerCount << 32,
                Policy.DEFAULT_MAX_ATTEMPTS,
                capConfig),
            new LimiterStores(
                tenantStore,
                backlogStore,
                new ResourceLimits(
                    () -> diskNearlyFull,
                    () -> maxPageableHeapBytes,
                    pinnedBytes -> (double) pinnedBytes / (double) maxPinnedHeapBytes)),
            this,
            TestEvent::new,
            () -> policies,
            wallMs,
            monotonicMs);
    nextTickMs = Long.MAX_VALUE;
    scheduleNextTick();
  }

  /** Appends an event to the input, where it stays until {@link #pollRecords}. Returns its id. */
  public long send(String tenant, int partition, long timestampMs, String cost, int valueBytes) {
    TestEvent event =
        TestEvent.of(input.size(), tenant, partition, timestampMs, cost, valueBytes).withPlan(plan);
    input.add(event);
    history.addSentEvent(
        new EventHistory.SentEvent(
            event.getId(),
            tenant,
            partition,
            event.readCost("cost"),
            wallMs,
            event.describeContent()));
    return event.getId();
  }

  /** Appends an event that the downstream sent back after {@code deliveryCount} deliveries. */
  public long sendBack(String tenant, int deliveryCount, long retryAfterMs) {
    int id = (int) send(tenant, 0, wallMs, "1", 8);
    input.set(id, new TestEvent(input.get(id).raw().withAttempts(deliveryCount + 1), plan));
    sendBacksById.put((long) id, ArrivalInfo.ofSendBack(retryAfterMs));
    return id;
  }

  /** Delivers the unread cap messages, input events and retry records to the limiter. */
  public void pollRecords() {
    limiter.setTime(wallMs, monotonicMs);
    for (; !capMessagesStalled && capMessagePosition < capMessages.size(); capMessagePosition++) {
      limiter.onCapMessage(capMessages.get(capMessagePosition));
    }
    if (inputLagging) {
      limiter.recordInputLag();
    }
    limiter.beginBatch();
    for (; inputPosition < input.size(); inputPosition++) {
      TestEvent event = input.get(inputPosition);
      limiter.offer(
          event.getTenant(),
          event,
          sendBacksById.getOrDefault(
              event.getId(), redriving ? ArrivalInfo.REDRIVEN : ArrivalInfo.NEW));
    }
    limiter.endBatch();
    for (; !retryTopicStalled && retryPosition < retryTopic.size(); retryPosition++) {
      deliver(retryTopic.get(retryPosition));
    }
    scheduleNextTick();
  }

  private void deliver(RetryRecord record) {
    if (record.event() == null) {
      limiter.onProbeReturned(record.probeId());
    } else {
      limiter.onRetryReturned(record.ticket(), record.event().raw());
    }
  }

  /** Offers events without advancing time, and commits. Returns the number of released events. */
  public int offer(String tenant, int count) {
    return offer(tenant, Collections.nCopies(count, "1").toArray(String[]::new));
  }

  public int offer(String tenant, String... costs) {
    int countBefore = history.releases.size();
    for (String cost : costs) {
      send(tenant, 0, wallMs, cost, 8);
    }
    pollRecords();
    commit();
    return history.releases.size() - countBefore;
  }

  /** Runs in steps of 1 ms, and commits. Returns the number of released events. */
  public int runFor(long millis) {
    return runFor(millis, 1);
  }

  public int runFor(long millis, long stepMs) {
    int countBefore = history.releases.size();
    for (long elapsed = 0; elapsed < millis; elapsed += stepMs) {
      runStep(stepMs);
    }
    commit();
    return history.releases.size() - countBefore;
  }

  /** Runs one iteration of a stream thread's loop after advancing time. */
  public void runStep(long millis) {
    advanceTime(millis);
    pollRecords();
    if (monotonicMs >= nextTickMs) {
      limiter.tick();
      nextTickMs = Long.MAX_VALUE;
      scheduleNextTick();
    }
    if (isCommitRequested || monotonicMs - lastCommitMs >= COMMIT_INTERVAL_MS) {
      commit();
    }
  }

  /** Advances both clocks without running the limiter. */
  public void advanceTime(long millis) {
    wallMs += millis;
    monotonicMs += millis;
  }

  private void scheduleNextTick() {
    if (limiter.getTickDelayMs() != PartitionLimiter.NO_TICK) {
      nextTickMs = Math.min(nextTickMs, monotonicMs + Math.max(1, limiter.getTickDelayMs()));
    }
  }

  public long getTickDelayMs() {
    return nextTickMs == Long.MAX_VALUE ? PartitionLimiter.NO_TICK : nextTickMs - monotonicMs;
  }

  public void commit() {
    if (commitsWithheld) {
      return;
    }
    commitCount += limiter.needsFlush() ? 1 : 0;
    limiter.flush();
    tenantStore.commit();
    backlogStore.commit();
    capMessages.subList(0, capMessagePosition).clear();
    capMessagePosition = 0;
    isCommitRequested = false;
    commitActions.forEach(Runnable::run);
    commitActions.clear();
    excessCount = previousOwnersExcessCount + limiter.getCounts().total(Count.RETRIED);
    committedInputPosition = inputPosition;
    committedRetryPosition = retryPosition;
    lastCommitMs = monotonicMs;
    history.discardedCount = limiter.getStats().dropped() + limiter.getStats().lost();
  }

  /**
   * Aborts the transaction, and after {@code downtimeMs} starts a new owner whose monotonic clock
   * has another origin.
   */
  public void crashAndRestart(long downtimeMs) {
    tenantStore.abort();
    backlogStore.abort();
    commitActions.clear();
    inputPosition = committedInputPosition;
    capMessagePosition = 0;
    retryPosition = committedRetryPosition;
    advanceTime(downtimeMs);
    monotonicMs += 1_000_003;
    lastCommitMs = monotonicMs;
    openLimiter();
  }

  /** Deletes the unread records of the retry topic. */
  void destroyUnreadRetries() {
    retryTopic.subList(retryPosition, retryTopic.size()).clear();
  }

  void rereadRetries() {
    retryTopic.subList(0, retryPosition).forEach(this::deliver);
  }

  List<Long> getUncommittedIds() {
    return input.subList(committedInputPosition, input.size()).stream()
        .map(TestEvent::getId)
        .toList();
  }

  public long countRetried() {
    return retriedIds.size();
  }

  public List<Long> getReleasedIds() {
    return history.releases.stream().map(EventHistory.ReleasedEvent::id).toList();
  }

  /** Returns the release times in milliseconds since {@link #START_MS}. */
  public List<Long> getReleaseTimes() {
    return history.releases.stream().map(release -> release.releasedAtMs() - START_MS).toList();
  }

  public List<String> getDeadLetterReasons() {
    return history.deadLetters.stream().map(EventHistory.DeadLetter::reason).toList();
  }

  /** Returns whether the heap and the stores hold nothing except the partition's own metadata. */
  public boolean isEmpty() {
    return limiter.getCachedStateCount() == 0
        && tenantStore.entries.keySet().stream()
            .allMatch(key -> key[0] == StoreKeys.createMetadataKey()[0])
        && backlogStore.entries.isEmpty();
  }

  @Override
  public Reason release(TestEvent event, long delayedMs) {
    EventHistory.ReleasedEvent release =
        new EventHistory.ReleasedEvent(
            event.getId(), event.origin().partition(), wallMs, delayedMs, event.describeContent());
    commitActions.add(() -> history.releases.add(release));
    return null;
  }

  @Override
  public void writeRetryRecord(Tenant tenant, TestEvent event, ExcessDetails details) {
    commitActions.add(() -> retriedIds.add(event.getId()));
    excessDetails.put(event.getId(), details);
  }

  @Override
  public void deadLetter(TestEvent event, Reason reason, ThrottleDetails details) {
    commitActions.add(() ->
        history.deadLetters.add(
            new EventHistory.DeadLetter(
                event.getId(), reason.toString(), event.describeContent())));
    throttleDetails.put(event.getId(), details);
  }

  @Override
  public void sendProbe(long probeId) {
    commitActions.add(() -> retryTopic.add(new RetryRecord(null, null, probeId)));
  }

  @Override
  public void onEventsLost(Tenant tenant, long eventCount) {
    commitActions.add(() -> reportedLostCount += eventCount);
  }

  @Override
  public void sendCapMessage(int partition, byte[] message, boolean urgent) {
    isCommitRequested |= urgent;
    commitActions.add(() -> peers.get(partition).capMessages.add(message));
  }
}
