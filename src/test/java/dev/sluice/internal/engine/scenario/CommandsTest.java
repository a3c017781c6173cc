package dev.sluice.internal.engine.scenario;

import static dev.sluice.internal.engine.LimiterHarness.policyBuilder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.event.Tenant;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.internal.engine.LimiterHarness;
import dev.sluice.internal.engine.TestEvent;
import dev.sluice.internal.engine.storage.ByteReader;
import dev.sluice.internal.engine.storage.ByteWriter;
import dev.sluice.internal.engine.storage.StoreKeys;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Controls.Action;
import dev.sluice.policy.Controls.Command;
import dev.sluice.policy.Excess;
import dev.sluice.policy.Policies;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the reset and resume-all commands, and command ids that are far from the current time. */
class CommandsTest {
  private static final Limit DAILY_QUOTA = Limit.fixedWindow("10/d");
  private static final Tenant TENANT = Tenant.of("a");
  private static final long YEAR_9000_MS = 221_845_392_000_000L;

  private static void setCommands(LimiterHarness harness, Command... commands) {
    harness.policies =
        harness.policies.with(new Controls(Set.of(), Map.of(), List.of(commands)), harness.wallMs);
  }

  /** Offers one event for each of {@code subkeyCount} subkeys, and returns the number released. */
  private static int offerToSubkeys(LimiterHarness harness, String tenant, int subkeyCount) {
    int releasedBefore = harness.history.releases.size();
    IntStream.range(0, subkeyCount)
        .forEach(subkey -> harness.send(tenant, subkey, harness.wallMs, "1", 8));
    harness.pollRecords();
    harness.runFor(3000, 10);
    return harness.history.releases.size() - releasedBefore;
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void resetRefillsOnceAndReleasesWaitingEvents(Algorithm algorithm) {
    LimiterHarness harness =
        LimiterHarness.of(new Limit(algorithm, Rate.parse("10/d"), 10, Cost.EVENTS));
    int burst = harness.offer("a", 40);
    harness.offer("b", 40);
    harness.issueCommand(Action.RESET, "a");
    harness.commitsWithheld = true;
    harness.runFor(300);
    harness.commitsWithheld = false;
    harness.crashAndRestart(0);
    assertThat(harness.runFor(2000)).isEqualTo(burst).isPositive();
    harness.crashAndRestart(0);
    assertThat(harness.runFor(5000)).isZero();
    assertThat(harness.history.getReleases("b")).hasSize(burst);
    GuaranteeAssertions.assertOrder(harness.history);
  }

  @Test
  void resetCancelsLeakyBucketDebt() {
    LimiterHarness harness =
        LimiterHarness.of(Limit.leakyBucket("1000/s").withCost(TestEvent.COST));
    assertThat(harness.offer("a", "3000000", "1", "1") + harness.runFor(5000)).isEqualTo(1);
    harness.issueCommand(Action.RESET, "a");
    assertThat(harness.runFor(300)).isEqualTo(2);
  }

  @Test
  void resetRefillsShadowBalances() {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().shadowLimits(Limit.fixedWindow("1/d")).unlimited());
    harness.offer("a", 3);
    assertThat(harness.getTenantReport("a").shadow().waitingEvents()).isEqualTo(2);
    harness.issueCommand(Action.RESET, "a");
    harness.offer("a", 1);
    assertThat(harness.getTenantReport("a").shadow().waitingEvents()).isZero();
  }

  @Test
  void resetRefillsVirtualScheduleAndSuspendedLimits() {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().excess(Excess.REJECT).limits(DAILY_QUOTA));
    harness.offer("a", 10);
    harness.setControls(Set.of(), Map.of("a", Limit.tokenBucket("5/s", 5)));
    harness.runFor(500);

    harness.issueCommand(Action.RESET, "a");
    harness.runFor(5000);
    harness.setControls(Set.of(), Map.of());
    harness.crashAndRestart(2000);
    // While a tenant is paused, only its virtual schedule decides which events are excess.
    harness.setControls(Set.of("a"), Map.of());
    harness.offer("a", 11);
    harness.setControls(Set.of(), Map.of());
    assertThat(harness.runFor(300)).isEqualTo(10);
    assertThat(harness.getDeadLetterReasons()).containsExactly("over-limit");
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 10_000})
  void resetRefillsCachedAndStoredSubkeysOnce(int maxIdleTenants) {
    LimiterHarness harness =
        new LimiterHarness(
            Policies.of(
                policyBuilder().excess(Excess.REJECT).limits(Limit.fixedWindow("1/d").per("9999"))),
            maxIdleTenants);
    offerToSubkeys(harness, "a", 1500);
    offerToSubkeys(harness, "ab", 10);
    harness.issueCommand(Action.RESET, "a");
    harness.offer("c", 1);
    harness.crashAndRestart(2000);

    assertThat(offerToSubkeys(harness, "a", 700)).isEqualTo(700);
    harness.crashAndRestart(2000);
    harness.runFor(30_000, 10);
    assertThat(offerToSubkeys(harness, "a", 1500))
        .as("releases, one for each subkey with unused quota")
        .isEqualTo(800);
    assertThat(offerToSubkeys(harness, "ab", 10)).isZero();
  }

  @Test
  void resetReleasesWaitingSubkeys() {
    LimiterHarness harness = LimiterHarness.of(Limit.fixedWindow("1/d").per("9"));
    IntStream.range(0, 3).forEach(_ -> offerToSubkeys(harness, "a", 5));
    harness.issueCommand(Action.RESET, "a");
    assertThat(harness.runFor(300)).isEqualTo(5);
  }

  @Test
  void idleLimiterReportsResetImmediatelyAndExecutesItWithinOneMinute() {
    LimiterHarness harness = LimiterHarness.of(DAILY_QUOTA);
    harness.offer("a", 10);
    harness.runFor(20_000, 10);
    harness.issueCommand(Action.RESET, "a");
    assertThat(harness.getTenantReport("a").limits().getFirst().balance()).isEqualTo(10);

    harness.runFor(61_000, 10);
    setCommands(harness);
    assertThat(harness.offer("a", 11)).isEqualTo(10);
  }

  @Test
  void rejectsResetWithoutTenant() {
    assertThatThrownBy(() -> new Command(1, Action.RESET, null))
        .hasMessageContaining("needs a tenant");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 1000})
  void resumeAllEndsOnlyEarlierSendBackPauses(int maxIdleTenants) {
    LimiterHarness harness =
        new LimiterHarness(Policies.of(policyBuilder().maxAttempts(1).unlimited()), maxIdleTenants);
    List<String> tenants = IntStream.range(0, 20).mapToObj(index -> "t" + index).toList();
    tenants.forEach(tenant -> harness.sendBack(tenant, 1, 3_600_000));
    harness.runFor(20_000, 10);
    assertThat(harness.getTenantReport("t0").resumesInMs()).isPositive();

    harness.issueCommand(Action.RESUME, null);
    assertThat(harness.getTenantReport("t0").resumesInMs()).isNull();
    harness.sendBack("t1", 1, 3_600_000);
    harness.offer("other", 1);
    harness.crashAndRestart(2000);
    assertThat(tenants).filteredOn(tenant -> harness.offer(tenant, 1) == 0).containsExactly("t1");
  }

  @Test
  void enforcesOverrideInAdditionToSixteenLimits() {
    LimiterHarness harness =
        LimiterHarness.of(
            IntStream.rangeClosed(1, 16)
                .mapToObj(seconds -> Limit.fixedWindow("1GiB/" + seconds + "s"))
                .toArray(Limit[]::new));
    harness.setControls(Set.of(), Map.of("a", DAILY_QUOTA));
    assertThat(harness.offer("a", 20)).isEqualTo(10);
    harness.crashAndRestart(0);
    assertThat(harness.runFor(3000)).isZero();
  }

  @ParameterizedTest
  @ValueSource(
      longs = {Long.MAX_VALUE, YEAR_9000_MS, Long.MIN_VALUE, LimiterHarness.START_MS + 86_400_000})
  void extremeCommandIdRunsAtMostOnceAndMasksNoLaterCommand(long extremeId) {
    LimiterHarness harness = LimiterHarness.of(DAILY_QUOTA);
    harness.offer("a", 100);
    Command extremeCommand = new Command(extremeId, Action.RESET, TENANT);
    setCommands(harness, extremeCommand);
    assertThat(harness.runFor(300)).isEqualTo(extremeId > 0 ? 10 : 0);
    harness.crashAndRestart(0);
    setCommands(harness, extremeCommand, new Command(harness.wallMs, Action.RESET, TENANT));
    assertThat(harness.runFor(2000)).isEqualTo(10);
    harness.crashAndRestart(0);
    assertThat(harness.runFor(2000)).isZero();
  }

  /**
   * Stores {@code id} as the command high-water mark and the last resume-all id, as format version
   * 2 did.
   */
  private static void storeHighWaterMark(LimiterHarness harness, long id) {
    ByteReader in = new ByteReader(harness.tenantStore.get(StoreKeys.createMetadataKey()));
    ByteWriter out = new ByteWriter(64).setVersion(ByteWriter.VERSION_2);
    int version1FieldCount = 9;
    for (int i = 0; i < version1FieldCount; i++) {
      out.writeVarLong(in.readVarLong());
    }
    long pausedTenantCount = 0;
    out.writeVarLong(id).writeVarLong(id).writeVarLong(pausedTenantCount);
    harness.tenantStore.put(StoreKeys.createMetadataKey(), out.toBytes());
    harness.tenantStore.commit();
  }

  @ParameterizedTest
  @ValueSource(longs = {Long.MAX_VALUE, YEAR_9000_MS})
  void recoversFromExtremeStoredCommandIdWithoutRepeatingCommands(long extremeId) {
    LimiterHarness harness =
        LimiterHarness.of(policyBuilder().pauseOnDeadLetter().limits(DAILY_QUOTA));
    harness.offer("a", 30);
    storeHighWaterMark(harness, extremeId);
    Command executedCommand = new Command(harness.wallMs - 1000, Action.PURGE, TENANT);
    Command extremeCommand = new Command(extremeId, Action.PURGE, TENANT);
    Command maskedCommand = new Command(harness.wallMs - 86_400_000, Action.PURGE, TENANT);
    setCommands(harness, executedCommand, extremeCommand, maskedCommand);
    harness.crashAndRestart(0);
    harness.runFor(2000);
    assertThat(harness.getDeadLetterReasons()).isEmpty();

    harness.crashAndRestart(0);
    setCommands(
        harness,
        executedCommand,
        extremeCommand,
        maskedCommand,
        new Command(harness.wallMs, Action.PURGE, TENANT));
    harness.runFor(2000);
    assertThat(harness.getDeadLetterReasons()).hasSize(20);
    harness.crashAndRestart(0);
    assertThat(harness.getTenantReport("a").pausedAfter()).isEqualTo("purged");
  }

  @Test
  void nanosecondCommandIdsRunOnceAfterEmptyCommandList() {
    LimiterHarness harness = LimiterHarness.of(DAILY_QUOTA);
    harness.offer("a", 100);
    long firstId = harness.wallMs * 1_000_000;
    storeHighWaterMark(harness, firstId + 1);
    harness.crashAndRestart(0);
    harness.runFor(2000);
    setCommands(
        harness,
        new Command(firstId, Action.PURGE, TENANT),
        new Command(firstId + 1, Action.PURGE, TENANT),
        new Command(firstId + 2, Action.RESET, TENANT));
    assertThat(harness.runFor(300)).isEqualTo(10);
    harness.crashAndRestart(0);
    assertThat(harness.runFor(2000)).isZero();
    assertThat(harness.getDeadLetterReasons()).isEmpty();
  }
}
