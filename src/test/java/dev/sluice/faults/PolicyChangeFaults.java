package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import java.io.IOException;
import java.time.OffsetDateTime;
import java.util.Map;

/** The scenario that crashes instances during runtime changes of policies and tenant controls. */
final class PolicyChangeFaults {
  private static final int INSTANCE_COUNT = 3;

  private PolicyChangeFaults() {}

  /**
   * Changes policies, pauses and overrides through one instance, while another is killed and its
   * state directory is deleted.
   */
  static void crashDuringPolicyChanges(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(INSTANCE_COUNT);
    run.load.sendFloodBurst(options.scaleCount(100_000), 100);
    run.load.setRates(1200, 40);
    long maxPropagationMs = 0;
    for (int round = 0; round < options.scaleCount(10); round++) {
      run.awaitReleases();
      HttpTestClient http = HttpTestClient.of(run.instances.getProcess(round % INSTANCE_COUNT));
      String floodTenant = TenantProfile.getName(run.random.nextInt(TenantProfile.FLOOD_COUNT));
      long requestedAtMs = System.currentTimeMillis();
      long version =
          http.postJson(
                  "/api/policies/apply",
                  Map.of("yaml", TenantProfile.EVERY_ALGORITHM.formatPolicies(500 + round)))
              .required("version")
              .asLong();
      for (int instanceId : run.instances.getInstanceIds()) {
        maxPropagationMs =
            Math.max(
                maxPropagationMs,
                findLogTimestampMs(
                        run.instances.getProcess(instanceId),
                        "Policies version " + version + " is active")
                    - requestedAtMs);
      }
      http.postJson(
          "/api/tenant/override",
          Map.of(
              "tenant",
              TenantProfile.getName(round % TenantProfile.FLOOD_COUNT),
              "rate",
              "900/s",
              "for",
              "10s"));
      http.postJson("/api/tenant/pause", Map.of("tenant", floodTenant));

      int killedId = (round + 1) % INSTANCE_COUNT;
      run.recordFault(
          "kill -9 of " + killedId + ", and its state deleted, with " + floodTenant + " paused");
      run.instances.killInstance(killedId);
      run.instances.deleteState(killedId);
      HttpTestClient restartedClient =
          HttpTestClient.of(run.instances.startInstance(killedId).awaitOutput("Ready, with"));
      run.waitUntil(
          "every partition to respond",
          () ->
              restartedClient
                  .getJson("/api/overview")
                  .requiredAt("/coverage/complete")
                  .asBoolean());
      assertThat(restartedClient.getPolicyVersion()).isEqualTo(version);
      assertThat(
              restartedClient
                  .postJson("/api/tenant/resume", Map.of("tenant", floodTenant))
                  .required("changed")
                  .asBoolean())
          .isTrue();
    }
    run.awaitReleases();
    run.addNote(
        "a change of policies reached every instance within %d ms of the request"
            .formatted(maxPropagationMs));
  }

  private static long findLogTimestampMs(ChildProcess instance, String text) {
    String line =
        instance
            .awaitOutput(text)
            .getOutput()
            .lines()
            .filter(logLine -> logLine.contains(text))
            .findFirst()
            .orElseThrow();
    return OffsetDateTime.parse(line.split(" ", 2)[0]).toInstant().toEpochMilli();
  }
}
