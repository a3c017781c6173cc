package dev.sluice.internal.engine;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.event.Tenant;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import dev.sluice.internal.engine.cap.CapCodec;
import dev.sluice.internal.engine.paging.BacklogPager;
import dev.sluice.internal.engine.spi.ByteStore;
import dev.sluice.internal.engine.spi.LimiterStores;
import dev.sluice.internal.engine.spi.ResourceLimits;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.engine.state.BacklogIndex;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.ChunkedStore;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.internal.engine.storage.SegmentStore;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.internal.event.NewerFormatException;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Health;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import dev.sluice.report.DownstreamReport;
import dev.sluice.report.Hold;
import dev.sluice.report.Question;
import dev.sluice.report.TenantReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Every later release must read the frozen sample of each format version. To change a format, add a
 * version and a sample, and keep the old samples. {@code version-1.txt} to {@code version-4.txt}
 * date from when a value was written in the oldest version that could hold it.
 */
class StoredFormatsTest {
  private static final Path VERSION_1 = StoredSample.getPath("1");
  private static final Path VERSION_2 = StoredSample.getPath("2");
  private static final Path VERSION_3 = StoredSample.getPath("3");
  private static final Path VERSION_4 = StoredSample.getPath("4");
  private static final Path VERSION_4_ALL_FIELDS = StoredSample.getPath("4-all-fields");
  private static final Path CURRENT_OUTPUT = StoredSample.getPath("5");
  private static final Path VERSION_5_PAGED = StoredSample.getPath("5-paged");
  private static final HexFormat HEX = HexFormat.of();

  private static final int MUTATIONS_PER_SAMPLE = 4000;

  /** A version 1 tenant with no limits and an empty queue, which a waiting subkey requires. */
  private static final String EMPTY_BACKLOG = "01040100000002020000000000000200000200";

  private static final Policies POLICIES =
      Policies.of(
          Policy.named("all-five")
              .tenants("idle")
              .excess(Excess.REJECT)
              .limits(
                  Limit.tokenBucket("0.5/h", 4),
                  Limit.leakyBucket("1MiB/s"),
                  Limit.fixedWindow("100/d").withCost(TestEvent.COST.orElse(2)),
                  Limit.slidingWindow("100/h"),
                  Limit.slidingLog("100/h")),
          policyBuilder().waitInPlace(WaitInPlace.ofEvents(2)).limits(Limit.tokenBucket("1/s", 1)));

  /** Creates an idle tenant, and a tenant with two segments and a pending retry record. */
  private static LimiterHarness createBasicScenario() {
    LimiterHarness harness = new LimiterHarness(POLICIES, 10);
    harness.offer("idle", 1);
    harness.offer("waiting", 5);
    harness.runFor(1500);
    harness.offer("idle", 1);
    harness.inputLagging = true;
    harness.offer("waiting", 1);
    return harness;
  }

  /**
   * Creates paged backlogs that wait for a subkey's limit and for the cap, under an open breaker.
   */
  private static CapHarness createPagedScenario() {
    CapHarness capHarness =
        new CapHarness(
            1,
            CapHarness.createCap("100/s", 1).breakAboveLoad(1),
            policyBuilder().limits(Limit.tokenBucket("1/min", 1).per("2")));
    capHarness.harnesses.getFirst().maxPageableHeapBytes = 0;
    capHarness.health = Health.ofLoad(0, capHarness.getWallMs());
    capHarness.runFor(1000);
    capHarness.sendBurst("limited", 0, 2);
    capHarness.runFor(1000);
    capHarness.afterStep = () -> capHarness.health = Health.ofLoad(2, capHarness.getWallMs());
    capHarness.runFor(3000);
    // The first event takes the partition's last lease.
    Stream.of("z", "y", "x", "w").forEach(tenant -> capHarness.sendBurst(tenant, 0, 1));
    capHarness.runFor(1000);
    return capHarness;
  }

  @Test
  void readsAndWritesPagedSampleOfVersion5() throws IOException {
    CapHarness original = createPagedScenario();
    assertThat(dumpStores(original.harnesses.getFirst()))
        .isEqualTo(Files.readAllLines(VERSION_5_PAGED));

    CapHarness capHarness =
        new CapHarness(
            1, original.downstream, original.harnesses.getFirst().policies.all().getFirst());
    LimiterHarness harness = capHarness.harnesses.getFirst();
    StoredSample.load(VERSION_5_PAGED, harness);
    harness.crashAndRestart(7000);
    assertThat(harness.limiter.getStats().waitingTenants()).isEqualTo(4);
    capHarness.afterStep = () -> capHarness.health = Health.ofLoad(0, harness.wallMs);
    capHarness.runFor(100_000);

    assertThat(harness.getReleasedIds()).containsExactly(4L, 5L, 3L, 1L);
  }

  private static List<String> dumpStores(LimiterHarness harness) {
    List<String> lines = new ArrayList<>();
    harness.tenantStore.entries.forEach(
        (key, value) -> lines.add("tenants " + HEX.formatHex(key) + " " + HEX.formatHex(value)));
    harness.backlogStore.entries.forEach(
        (key, value) -> lines.add("backlog " + HEX.formatHex(key) + " " + HEX.formatHex(value)));
    return lines;
  }

  /**
   * Creates a tenant with a plan, a shadow state, a pause, a purge in progress, and one event that
   * arrived after the purge.
   */
  private static LimiterHarness createControlsScenario() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(
                Policy.named("gold")
                    .plans("gold")
                    .pauseOnDeadLetter()
                    .shadowLimits(Limit.tokenBucket("1/min", 1))
                    .waitInPlace(WaitInPlace.NONE)
                    .limits(Limit.tokenBucket("1/s", 1)),
                policyBuilder().blocked()),
            10);
    harness.plan = "gold";
    harness.offer("a", 3);
    harness.issueCommand(Controls.Action.PURGE, "a");
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("2/s", 1)));
    harness.offer("a", 1);
    return harness;
  }

  /**
   * Creates a tenant with a send-back pause, a waiting subkey and an idle subkey, under an open
   * breaker.
   */
  private static CapHarness createCapScenario() {
    CapHarness capHarness =
        new CapHarness(
            1,
            CapHarness.createCap("100/s", 100).breakAboveLoad(1),
            policyBuilder()
                .waitInPlace(WaitInPlace.NONE)
                .limits(Limit.tokenBucket("1/min", 1).per("2")));
    LimiterHarness harness = capHarness.harnesses.getFirst();
    capHarness.health = Health.ofLoad(0, capHarness.getWallMs());
    capHarness.runFor(1000);
    Stream.of(1, 0, 0, 0, 0).forEach(subkey -> harness.send("a", subkey, harness.wallMs, "1", 8));
    harness.sendBack("a", 1, 100_000);
    capHarness.health = Health.ofLoad(2, capHarness.getWallMs());
    capHarness.runFor(1000);
    return capHarness;
  }

  /**
   * Creates a deferred resume-all and a deferred reset, both with ids in the future, followed by a
   * subkey event and a send-back pause.
   */
  private static LimiterHarness createDeferredCommandsScenario() {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(policyBuilder().maxAttempts(1).limits(Limit.fixedWindow("1/d").per("3"))),
            1);
    Stream.of(0, 1).forEach(subkey -> harness.send("a", subkey, harness.wallMs, "1", 8));
    harness.sendBack("resumed", 1, 100_000);
    harness.offer("other", 1);
    List<Controls.Command> commands =
        List.of(
            new Controls.Command(Long.MAX_VALUE - 1, Controls.Action.RESUME, null),
            new Controls.Command(Long.MAX_VALUE, Controls.Action.RESET, Tenant.of("a")));
    harness.policies =
        harness.policies.with(new Controls(Set.of(), Map.of(), commands), harness.wallMs);
    harness.sendBack("paused", 1, 100_000);
    harness.offer("a", 1);
    return harness;
  }

  @Test
  void readsVersion4Sample() throws IOException {
    LimiterHarness harness = new LimiterHarness(createDeferredCommandsScenario().policies, 1);
    StoredSample.load(VERSION_4, harness);
    harness.crashAndRestart(2000);
    Stream.of(0, 1).forEach(subkey -> harness.send("a", subkey, harness.wallMs, "1", 8));
    harness.offer("resumed", 1);
    harness.offer("paused", 1);
    assertThat(harness.getReleasedIds()).containsExactly(1L, 2L);
  }

  @Test
  void readsVersion3Sample() throws IOException {
    CapHarness original = createCapScenario();
    CapHarness capHarness =
        new CapHarness(
            1, original.downstream, original.harnesses.getFirst().policies.all().getFirst());
    LimiterHarness harness = capHarness.harnesses.getFirst();
    StoredSample.load(VERSION_3, harness);
    harness.crashAndRestart(2000);
    capHarness.runFor(3000);
    assertThat(capHarness.getDownstreamReport().state())
        .isEqualTo(DownstreamReport.State.BREAKER_OPEN);
    capHarness.afterStep = () -> capHarness.health = Health.ofLoad(0, harness.wallMs);
    capHarness.runFor(300_000);
    assertThat(harness.getReleasedIds()).containsExactly(2L, 3L, 4L, 5L);
    assertThat(harness.getReleaseTimes().getFirst()).isEqualTo(101_005);
  }

  @Test
  void capMessagesMatchFrozenBytes() {
    CapMessage.Demand demand =
        new CapMessage.Demand(
            3, 1000, 7, List.of(new CapMessage.DemandBucket(4, 0.5)), 1, 2, true, 5, 6);
    CapMessage.Grant grant =
        new CapMessage.Grant(
            8, 1000, 9, 0.5, 250, false, true, List.of(new TokenLease(1010, 1500, 20)));
    String frozenDemand = "010006d00f0e028080808080808090800180808080808080e07f0204020a0c";
    String frozenGrant = "010210d00f1280808080808080e07ff40300020214e80728";
    assertThat(
            List.of(HEX.formatHex(CapCodec.encode(demand)), HEX.formatHex(CapCodec.encode(grant))))
        .containsExactly(frozenDemand, frozenGrant);
    assertThat(Stream.of(frozenDemand, frozenGrant).map(HEX::parseHex).map(CapCodec::decode))
        .containsExactly(demand, grant);
  }

  @Test
  void writesFrozenSampleOfCurrentVersion() throws IOException {
    List<String> lines =
        Stream.of(
                createBasicScenario(),
                createControlsScenario(),
                createCapScenario().harnesses.getFirst(),
                createDeferredCommandsScenario())
            .flatMap(harness -> dumpStores(harness).stream())
            .toList();

    assertThat(lines).isEqualTo(Files.readAllLines(CURRENT_OUTPUT));
  }

  @Test
  void readsVersion2Sample() throws IOException {
    LimiterHarness original = createControlsScenario();
    LimiterHarness harness = new LimiterHarness(original.policies, 10);
    StoredSample.load(VERSION_2, harness);
    for (int number = 0; number < 3; number++) {
      harness.retryTopic.add(
          new LimiterHarness.RetryRecord(
              TestEvent.of(number + 1, "a", 0, LimiterHarness.START_MS, "1", 8),
              new RetryTicket(
                  LimiterHarness.START_MS * 1000, number, LimiterHarness.START_MS + number / 2),
              0));
    }
    harness.crashAndRestart(0);
    harness.runFor(5000);

    TenantReport report = harness.getTenantReport("a");
    assertThat(harness.getDeadLetterReasons()).containsExactly("purged", "purged");
    assertThat(
            List.of(
                report.plan(),
                report.pausedAfter(),
                report.waitingEvents(),
                report.shadow().delayMs()))
        .containsExactly("gold", "purged", 1L, 175_000L);
    assertThat(harness.runQuery(Question.heaviest(0)).pausedTenants()).isEqualTo(1);
  }

  @Test
  void readsVersion1Sample() throws IOException {
    LimiterHarness harness = new LimiterHarness(POLICIES, 10);
    RetryTicket ticket =
        new RetryTicket(LimiterHarness.START_MS * 1000, 2, LimiterHarness.START_MS + 1500);
    harness.retryTopic.add(
        new LimiterHarness.RetryRecord(StoredSample.load(VERSION_1, harness), ticket, 0));

    harness.crashAndRestart(1500);
    harness.runFor(5000);

    assertThat(harness.getReleasedIds()).containsExactly(3L, 4L, 5L, 7L);
    assertThat(harness.getReleaseTimes()).containsExactly(2000L, 3000L, 4000L, 5000L);
    assertThat(harness.offer("idle", 10)).isEqualTo(2);
  }

  @Test
  void rejectsNewerVersionWithoutOverwritingIt() {
    int valueCount = dumpStores(createBasicScenario()).size();
    for (int i = 0; i < valueCount; i++) {
      LimiterHarness harness = createBasicScenario();
      byte[] newerValue = getStoredValues(harness).get(i);
      newerValue[0] = ByteWriter.CURRENT_VERSION + 1;
      assertThatThrownBy(
              () -> {
                harness.crashAndRestart(0);
                harness.runFor(10_000);
              })
          .isInstanceOf(NewerFormatException.class)
          .hasMessageContaining("format version " + newerValue[0]);
      harness.tenantStore.abort();
      harness.backlogStore.abort();
      assertThat(getStoredValues(harness)).contains(newerValue);
    }
  }

  private static List<byte[]> getStoredValues(LimiterHarness harness) {
    return Stream.of(harness.tenantStore, harness.backlogStore)
        .flatMap(store -> store.entries.values().stream())
        .toList();
  }

  /** Each sample must have mutations that are accepted and mutations that are rejected. */
  @Test
  void decodesOrRejectsMutatedValues() throws IOException {
    Set<String> lines = new LinkedHashSet<>();
    for (Path sample :
        List.of(
            VERSION_1,
            VERSION_2,
            VERSION_3,
            VERSION_4,
            VERSION_4_ALL_FIELDS,
            CURRENT_OUTPUT,
            VERSION_5_PAGED)) {
      lines.addAll(Files.readAllLines(sample));
    }
    for (String line : lines) {
      String[] fields = line.split(" ", 3);
      byte[] key = HEX.parseHex(fields[1]);
      byte[] sample = HEX.parseHex(fields[2]);
      if (fields[0].equals("event")) {
        assertMutationsDecodedOrRejected(line, sample, EventCodec::decode);
      } else if (fields[0].equals("tenants")) {
        assertMutationsDecodedOrRejected(line, sample, value -> loadValue(key, value));
      } else if (key[0] == StoreKeys.PAGED_BACKLOG) {
        assertMutationsDecodedOrRejected(line, sample, value -> readPagedValue(key, value));
      }
    }
  }

  private static void readPagedValue(byte[] key, byte[] value) {
    InMemoryStore store = new InMemoryStore();
    store.entries.put(key, value);
    PartitionMetadata metadata = new PartitionMetadata(null, 1, LimiterHarness.START_MS);
    metadata.getPagedTotals().addBacklog(1, Hold.LIMIT, 0, 1, 1);
    createPager(store, metadata, createRepository(store, metadata))
        .readBacklog(StoreKeys.parseTenant(key));
  }

  private static TenantStateRepository createRepository(
      ByteStore store, PartitionMetadata metadata) {
    return new TenantStateRepository(
        store,
        metadata,
        new PartitionClock(metadata, LimiterHarness.START_MS, 0),
        new BacklogIndex(new SegmentStore(store)),
        new DeadLetterPauseTracker(metadata),
        Policies.of(policyBuilder().unlimited()),
        () -> 10);
  }

  /** Creates a pager, which loads the resident backlogs. */
  private static BacklogPager createPager(
      ByteStore store, PartitionMetadata metadata, TenantStateRepository states) {
    return new BacklogPager(
        new LimiterStores(store, store, ResourceLimits.NONE),
        states,
        metadata,
        new DueTimeQueue(),
        null,
        new PartitionClock(metadata, LimiterHarness.START_MS, 0),
        _ -> {});
  }

  /** Decodes a value of the tenants store as a limiter would. */
  private static void loadValue(byte[] key, byte[] value) {
    if (Arrays.equals(key, StoreKeys.createCoordinatorKey())) {
      CapCodec.decodeSnapshot(value);
      return;
    }
    InMemoryStore rawStore = new InMemoryStore();
    ByteStore store = new ChunkedStore(rawStore);
    if (key[0] == StoreKeys.WAITING_SUBKEY) {
      rawStore.entries.put(
          StoreKeys.createTenantKey(StoreKeys.parseTenant(key), true), HEX.parseHex(EMPTY_BACKLOG));
    }
    rawStore.entries.put(key, value);
    PartitionMetadata metadata =
        new PartitionMetadata(store.get(StoreKeys.createMetadataKey()), 1, LimiterHarness.START_MS);
    TenantStateRepository states = createRepository(store, metadata);
    createPager(store, metadata, states);
    if (key[0] == StoreKeys.IDLE_TENANT || key[0] == StoreKeys.IDLE_SUBKEY) {
      states.sweepStoredState(new ByteStore.Entry(key, store.get(key)));
    }
  }

  private static void assertMutationsDecodedOrRejected(
      String description, byte[] sample, Consumer<byte[]> decoder) {
    decoder.accept(sample);
    for (int length = 0; length < sample.length; length++) {
      byte[] truncated = Arrays.copyOf(sample, length);
      assertThatThrownBy(
              () -> decoder.accept(truncated), "first %d bytes of %s", length, description)
          .isInstanceOf(IllegalStateException.class)
          .hasMessageStartingWith("stored data is corrupt");
    }
    AtomicInteger acceptedCount = new AtomicInteger();
    AtomicInteger rejectedCount = new AtomicInteger();
    Fuzzer.fuzzBytes(
        MUTATIONS_PER_SAMPLE,
        List.of(sample),
        value -> {
          try {
            decoder.accept(value);
            acceptedCount.incrementAndGet();
          } catch (IllegalStateException rejection) {
            assertThat(rejection)
                .hasMessageMatching(
                    "(?s)stored data (is corrupt|has format version).*|the stored state was written with .*");
            rejectedCount.incrementAndGet();
          }
        });
    assertThat(acceptedCount)
        .as("accepted mutations of %s", description)
        .hasValueGreaterThan(MUTATIONS_PER_SAMPLE / 20);
    assertThat(rejectedCount)
        .as("rejected mutations of %s", description)
        .hasValueGreaterThan(MUTATIONS_PER_SAMPLE / 5);
  }
}
