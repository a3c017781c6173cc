package dev.sluice.faults.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.limit.Limit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Verifies the delivery guarantees from a deployment's committed records, without using Sluice's
 * own counters. Thread-safe.
 */
public final class OutputAudit {
  static final int MAX_PARTITIONS = 16;

  /** A leaky-bucket tenant has releases in every commit, so a longer gap is an outage. */
  private static final long OUTAGE_THRESHOLD_MS = 700;

  /** The audit state for one tenant's events in one input partition. */
  private static final class PartitionSequence {
    final BitSet completedNumbers = new BitSet();
    final LongStream.Builder releaseTimes = LongStream.builder();
    int lastReleasedNumber = -1;
  }

  /**
   * From {@code fromMs}, no instance allows a flooding tenant more than {@code floodRate} per
   * second.
   */
  private record RateChange(long fromMs, int floodRate) {}

  private final TenantProfile tenants;
  private final PartitionSequence[][] sequences =
      new PartitionSequence[TenantProfile.TENANT_COUNT][MAX_PARTITIONS];
  private final LongStream.Builder[] releaseTimes =
      new LongStream.Builder[TenantProfile.TENANT_COUNT];
  private final long[] lastReleaseMs = new long[TenantProfile.TENANT_COUNT];
  private final long[] lastSentMs = new long[TenantProfile.TENANT_COUNT];
  private final long[] lastObservedMs = new long[TenantProfile.TENANT_COUNT];
  private final List<RateChange> rateChanges = new ArrayList<>();
  private final Map<String, Long> violationCounts = new TreeMap<>();
  private final Map<String, Long> deadLetterCounts = new TreeMap<>();
  private final List<String> violationExamples = new ArrayList<>();
  private final BitSet deadLetteredTenants = new BitSet();

  private final Set<LoadEvent> pendingSendBacks = new HashSet<>();
  private final LongStream.Builder allReleaseTimes = LongStream.builder();
  private Limit cap;
  private boolean hasCheckedRate;
  private long drainStartMs = Long.MAX_VALUE;
  private long releaseCount;
  private long completedCount;
  private long lastOutageEndMs;

  OutputAudit(TenantProfile tenants) {
    this.tenants = tenants;
    for (PartitionSequence[] tenantSequences : sequences) {
      Arrays.setAll(tenantSequences, _ -> new PartitionSequence());
    }
    Arrays.setAll(releaseTimes, _ -> LongStream.builder());
  }

  synchronized void recordFloodRate(int floodRate, long fromMs) {
    rateChanges.add(new RateChange(fromMs, floodRate));
  }

  public synchronized void setCap(Limit limit) {
    cap = limit;
  }

  /** From {@code atMs}, the cap and the subkey limits are no longer checked. */
  synchronized void recordDrainStart(long atMs) {
    drainStartMs = atMs;
  }

  /** Expects one more delivery of a sent-back event, with a {@code sluice-attempts} header. */
  public synchronized void expectRedelivery(LoadEvent event) {
    pendingSendBacks.add(event);
  }

  public synchronized int getPendingRedeliveryCount() {
    return pendingSendBacks.size();
  }

  public synchronized long getReleaseCount() {
    return releaseCount;
  }

  /** Audits an output record, whose timestamp must be its release time. */
  synchronized void recordRelease(ConsumerRecord<byte[], byte[]> record, long observedAtMs) {
    LoadEvent event = LoadEvent.decode(record.value());
    int tenant = event.tenant();
    PartitionSequence sequence = sequences[tenant][event.partition()];
    releaseCount++;
    releaseTimes[tenant].add(record.timestamp());
    sequence.releaseTimes.add(record.timestamp());
    allReleaseTimes.add(record.timestamp());
    if (record.headers().lastHeader("sluice-attempts") != null) {
      if (!pendingSendBacks.remove(event) || !event.matchesRecord(record)) {
        recordViolation("duplicate", event);
      }
      return;
    }
    markCompleted(record);
    if (event.sequenceNumber() < sequence.lastReleasedNumber
        || record.partition() != event.partition() % TenantProfile.PARTITION_COUNT) {
      recordViolation("reordered", event);
    }
    // Rate checks use Sluice's timestamps, so each must lie between the send and the read.
    if (record.timestamp() < event.sentAtMs() || record.timestamp() > observedAtMs) {
      recordViolation("invalid timestamp", event + " at " + record.timestamp());
    }
    sequence.lastReleasedNumber = event.sequenceNumber();
    lastReleaseMs[tenant] = Math.max(lastReleaseMs[tenant], record.timestamp());
    if (tenant < TenantProfile.FLOOD_COUNT
        && observedAtMs - lastObservedMs[tenant] > OUTAGE_THRESHOLD_MS) {
      lastOutageEndMs = observedAtMs;
    }
    lastObservedMs[tenant] = observedAtMs;
    if (event.partition() == TenantProfile.getOwningPartition(tenant)) {
      lastSentMs[tenant] = event.sentAtMs();
    }
  }

  synchronized void recordDeadLetter(ConsumerRecord<byte[], byte[]> record) {
    LoadEvent event = markCompleted(record);
    String reason = new String(record.headers().lastHeader("sluice-reason").value(), UTF_8);
    if (event.tenant() != TenantProfile.QUOTA_TENANT || !reason.equals("over-limit")) {
      deadLetterCounts.merge(reason, 1L, Long::sum);
      deadLetteredTenants.set(event.tenant());
    }
  }

  private LoadEvent markCompleted(ConsumerRecord<byte[], byte[]> record) {
    LoadEvent event = LoadEvent.decode(record.value());
    if (!event.matchesRecord(record)) {
      recordViolation("modified", event);
    }
    BitSet completedNumbers = sequences[event.tenant()][event.partition()].completedNumbers;
    if (completedNumbers.get(event.sequenceNumber())) {
      recordViolation("duplicate", event);
    } else {
      completedCount++;
    }
    completedNumbers.set(event.sequenceNumber());
    return event;
  }

  private void recordViolation(String kind, Object example) {
    if (violationCounts.merge(kind, 1L, Long::sum) <= 3) {
      violationExamples.add(kind + ": " + example);
    }
  }

  synchronized long getCompletedCount() {
    return completedCount;
  }

  /**
   * Returns counts by reason, excluding the quota tenant's expected {@code over-limit} rejections.
   */
  public synchronized Map<String, Long> getDeadLetterCounts() {
    return Map.copyOf(deadLetterCounts);
  }

  public synchronized List<Integer> getDeadLetteredTenants() {
    return deadLetteredTenants.stream().boxed().toList();
  }

  synchronized boolean hasReleasedEveryFloodSince(long timeMs) {
    return Arrays.stream(lastReleaseMs, 0, TenantProfile.FLOOD_COUNT)
        .allMatch(lastMs -> lastMs > timeMs);
  }

  /**
   * Whether every quiet tenant has a released event that was sent to its owning partition after
   * {@code timeMs}.
   */
  public synchronized boolean hasReleasedQuietEventsSentAfter(long timeMs) {
    return Arrays.stream(lastSentMs, TenantProfile.QUOTA_TENANT + 1, TenantProfile.TENANT_COUNT)
        .allMatch(ms -> ms > timeMs);
  }

  /** Returns the last time at which a flooding tenant's output resumed after an outage. */
  public synchronized long getLastOutageEndMs() {
    return lastOutageEndMs;
  }

  /** Ends the audit, and returns the guarantee violations. */
  synchronized List<String> findViolations(int[][] sentCounts) {
    long missingCount = 0;
    for (int tenant = 0; tenant < TenantProfile.TENANT_COUNT; tenant++) {
      for (int partition = 0; partition < MAX_PARTITIONS; partition++) {
        BitSet completedNumbers = sequences[tenant][partition].completedNumbers;
        missingCount += sentCounts[tenant][partition] - completedNumbers.cardinality();
        if (tenants.hasSubkeys() && tenant < TenantProfile.FLOOD_COUNT) {
          checkRateBeforeDrain(
              "a subkey of tenant " + tenant,
              sequences[tenant][partition].releaseTimes,
              TenantProfile.getSubkeyLimit(rateChanges.getFirst().floodRate()));
        }
        if (completedNumbers.length() > sentCounts[tenant][partition]) {
          recordViolation("never sent", "tenant " + tenant + " in partition " + partition);
        }
      }
      checkRate(tenant, releaseTimes[tenant].build().sorted().toArray());
    }
    if (cap != null) {
      checkRateBeforeDrain("the cap", allReleaseTimes, cap);
    }
    if (!hasCheckedRate) {
      recordViolation("unchecked", "no release was checked against a limit");
    }
    pendingSendBacks.forEach(event -> recordViolation("lost", event + " was sent back"));
    if (missingCount != 0) {
      recordViolation("lost", missingCount + " are missing");
    }
    return violationCounts.isEmpty()
        ? List.of()
        : Stream.concat(Stream.of(violationCounts.toString()), violationExamples.stream()).toList();
  }

  /**
   * Checks each configured rate over every maximal interval in which no instance allowed a higher
   * one.
   */
  private void checkRate(int tenant, long[] timesMs) {
    for (int rate :
        rateChanges.stream()
            .mapToInt(RateChange::floodRate)
            .filter(rate -> rate > 0)
            .distinct()
            .toArray()) {
      long fromMs = Long.MIN_VALUE;
      for (int i = 0; i < rateChanges.size(); i++) {
        if (rateChanges.get(i).floodRate() > rate) {
          checkRate(tenant, timesMs, rate, fromMs, rateChanges.get(i).fromMs());
          fromMs = i + 1 < rateChanges.size() ? rateChanges.get(i + 1).fromMs() : Long.MAX_VALUE;
        }
      }
      checkRate(tenant, timesMs, rate, fromMs, Long.MAX_VALUE);
    }
  }

  private void checkRate(int tenant, long[] timesMs, int floodRate, long fromMs, long toMs) {
    if (fromMs >= toMs) {
      return;
    }
    checkRate(
        "tenant " + tenant,
        Arrays.stream(timesMs).filter(ms -> ms > fromMs && ms < toMs).toArray(),
        tenants.getLimit(tenant, floodRate));
  }

  private void checkRateBeforeDrain(String subject, LongStream.Builder timesMs, Limit limit) {
    checkRate(subject, timesMs.build().filter(ms -> ms < drainStartMs).sorted().toArray(), limit);
  }

  private void checkRate(String subject, long[] releaseTimesMs, Limit limit) {
    if (releaseTimesMs.length == 0) {
      // A time interval or a subkey can have no releases.
      return;
    }
    hasCheckedRate = true;

    long[] costs = new long[releaseTimesMs.length];
    Arrays.fill(costs, 1);
    try {
      GuaranteeAssertions.assertRateBound(releaseTimesMs, costs, limit);
    } catch (AssertionError violation) {
      recordViolation("over limit", subject + ": " + violation.getMessage());
    }
  }
}
