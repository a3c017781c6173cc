package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import java.io.IOException;
import java.util.List;

/** Runs an instance with its state directory on a small tmpfs. Requires Linux's {@code unshare}. */
final class DiskFaults {
  private static final int DISK_MB = 1000;
  private static final int EVENT_BYTES = 10_000;

  private DiskFaults() {}

  /**
   * Sends more data than the disk holds, drains the backlog, and checks that the space is
   * reclaimed.
   */
  static void fillDisk(FaultRun run, SuiteOptions options) throws IOException {
    String mountScript =
        "mkdir -p state && mount -t tmpfs -o size=" + DISK_MB + "m disk state && exec \"$@\"";
    run.instances.commandPrefix =
        List.of("unshare", "--map-root-user", "--mount", "sh", "-c", mountScript, "sh");
    run.instances.floodRate = 200;
    run.expectDeadLetters("backlog-full");
    run.startInstances(1);
    for (int round = 0; round < options.scaleCount(2); round++) {
      long rejectedCountBefore = getRejectedCount(run);
      run.load.setRates(0, 20);
      run.recordFault("a flood larger than the disk");
      int eventsPerFlood = DISK_MB * (1_500_000 / EVENT_BYTES) / TenantProfile.FLOOD_COUNT;
      run.load.sendFloodBurst(eventsPerFlood, EVENT_BYTES);
      long sentAtMs = System.currentTimeMillis();
      run.waitUntil(
          "new releases of the quiet tenants",
          () -> run.audit.hasReleasedQuietEventsSentAfter(sentAtMs));
      long rejectedCount = getRejectedCount(run) - rejectedCountBefore;
      run.addNote(
          "%,d of %,d events were dead-lettered as backlog-full"
              .formatted(rejectedCount, eventsPerFlood * TenantProfile.FLOOD_COUNT));
      assertThat(rejectedCount).isBetween(1L, 3L * eventsPerFlood * TenantProfile.FLOOD_COUNT / 4);
      run.awaitAllEvents();
    }
    assertThat(run.audit.getDeadLetteredTenants())
        .allMatch(tenant -> tenant < TenantProfile.FLOOD_COUNT);
  }

  private static long getRejectedCount(FaultRun run) {
    return run.audit.getDeadLetterCounts().getOrDefault("backlog-full", 0L);
  }
}
