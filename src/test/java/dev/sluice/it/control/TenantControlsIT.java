package dev.sluice.it.control;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Tests pausing, overriding, purging and redriving through the CLI and the API. */
@IntegrationTest
@Isolated
@Tag("slow")
class TenantControlsIT {
  @TempDir Path directory;

  @Test
  void pausesOverridesPurgesAndRedrivesTenant() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "ctl", TestDeployment.formatDefaultPolicy("10/s"))) {
      ChildProcess firstInstance = deployment.startInstance("a").awaitReady();
      String configFlag = " --config " + deployment.configFile;
      try (TrafficDriver traffic = TrafficDriver.forInput("ctl")) {
        assertThat(firstInstance.terminate()).isZero();
        assertThat(deployment.runCommand(0, "tenants pause acme" + configFlag))
            .as("with no instance")
            .contains("is paused");
        assertThat(deployment.runCommand(1, "tenants show acme" + configFlag))
            .contains("no instance is running");
        ChildProcess instance = deployment.startInstance("a").awaitReady();
        HttpTestClient http = HttpTestClient.of(instance);
        String urlFlag = " --url " + instance.getUrl();
        IntStream.range(0, 3000).forEach(i -> traffic.sendEvent("acme", i % 4));
        traffic.sendEvent("quiet", 0);
        traffic.pollUntil(
            "the backlog",
            () ->
                http.getTenantReport("acme").required("waitingEvents").asLong() == 3000
                    && !traffic.finalRecordsById.isEmpty());
        assertThat(traffic.history.getReleases("acme")).isEmpty();
        assertThat(deployment.runCommand(0, "tenants show acme" + configFlag))
            .contains("a pause, since", "3,000 events", "not while it is held");

        long resumedAtMs = System.currentTimeMillis();
        deployment.runCommand(0, "tenants resume acme" + urlFlag);
        assertThat(deployment.runCommand(0, "tenants list" + urlFlag))
            .containsPattern("acme +default .* 2,\\d{3} .*[34]min( \\d+s)? +limit");
        long releasedCount = 3000 - http.getTenantReport("acme").required("waitingEvents").asLong();
        assertThat(releasedCount)
            .as("releases under a burst of 10 and a rate of 10/s")
            .isBetween(1L, 11 + (System.currentTimeMillis() - resumedAtMs) / 100);
        assertThat(
                deployment.runCommand(0, "tenants override acme --rate 500/s --for 2s" + urlFlag))
            .contains("token-bucket 500/s for 2s");
        instance.awaitOutput("The override of tenant \"acme\" has expired");
        JsonNode reportAfterExpiry =
            HttpTestClient.parseJson(
                deployment.runCommand(0, "tenants show acme --json" + urlFlag));
        assertThat(reportAfterExpiry.requiredAt("/limits/0/limit").asText())
            .isEqualTo("token-bucket 10/s");
        assertThat(reportAfterExpiry.required("waitingEvents").asLong()).isBetween(1000L, 2800L);

        ChildProcess unconfirmedPurge =
            deployment.launchCommand("tenants purge acme" + urlFlag, Map.of());
        unconfirmedPurge.process.getOutputStream().close();
        assertThat(unconfirmedPurge.awaitExit()).isEqualTo(2);
        assertThat(instance.getOutput()).doesNotContain("purged");
        ChildProcess confirmedPurge =
            deployment.launchCommand("tenants purge acme" + urlFlag, Map.of()).awaitOutput("[y/N]");
        confirmedPurge.process.outputWriter().append("y\n").flush();
        assertThat(confirmedPurge.awaitExit()).isZero();
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        assertThat(traffic.history.deadLetters)
            .isNotEmpty()
            .allMatch(deadLetter -> deadLetter.reason().equals("purged"));
        assertThat(instance.getOutput())
            .contains(
                "paused tenant \"acme\"", "resumed tenant", "overrode tenant", "purged tenant");

        http.postJson(
            "/api/tenant/override", Map.of("tenant", "acme", "rate", "5000/s", "for", "1h"));
        assertThat(deployment.runCommand(0, "redrive --reason expired" + urlFlag))
            .contains("No matching dead letter");
        assertThat(deployment.runCommand(0, "redrive --tenant acme" + configFlag))
            .contains("100% of", "Redrove ");
        assertThat(deployment.runCommand(0, "redrive" + urlFlag))
            .contains("No matching dead letter");
        traffic.pollUntil("the redriven events", () -> traffic.history.releases.size() >= 3001);
        traffic.history.deadLetters.clear();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
      }
    }
  }

  @Test
  void overlappingKilledAndConcurrentRedrivesSendEachDeadLetterOnce() throws IOException {
    int eventCount = 150_000;
    try (TestDeployment deployment =
        new TestDeployment(directory, "again", "policies: [{name: default, limits: blocked}]")) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      String configFlag = " --config " + deployment.configFile;
      try (TrafficDriver traffic = TrafficDriver.forInput("again")) {
        IntStream.range(0, eventCount).forEach(i -> traffic.sendEvent("t" + i % 3, i % 4));
        traffic.awaitAllEvents();
        traffic.history.deadLetters.clear();
        // This policy would reject most of the events if they arrived on the input topic.
        http.postJson(
            "/api/policies/apply",
            Map.of(
                "yaml", "[{name: default, excess: reject, limits: [{rate: 20000/s, burst: 10}]}]"));
        assertThat(deployment.runCommand(0, "redrive --dry-run --json" + configFlag))
            .contains("{\"sent\":150000,");
        assertThat(
                http.postJson("/api/redrive", Map.of("tenant", "t0", "reason", "blocked"))
                    .required("sent")
                    .asLong())
            .isPositive();

        long endOffsetSumBefore = getBroker().sumEndOffsets("again-retry");
        ChildProcess killedRedrive = deployment.launchCommand("redrive" + configFlag, Map.of());
        Waits.waitUntil(
            "an open transaction",
            () -> getBroker().sumEndOffsets("again-retry") > endOffsetSumBefore + 100);
        killedRedrive.close();
        List<ChildProcess> concurrentRedrives =
            List.of(
                deployment.launchCommand("redrive --reason blocked" + configFlag, Map.of()),
                deployment.launchCommand("redrive --url " + instance.getUrl(), Map.of()));
        concurrentRedrives.forEach(redrive ->
            assertThat(redrive.awaitExit() == 0 || redrive.getOutput().contains("another redrive"))
                .as(redrive::getOutput)
                .isTrue());
        deployment.runCommand(0, "redrive" + configFlag);

        traffic.pollUntil("every event", () -> traffic.history.releases.size() >= eventCount);
        traffic.pollFor(1500);
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        GuaranteeAssertions.assertOrder(traffic.history);
      }
    }
  }

  @Test
  void keepsDeadLetterPauseAcrossCrash() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(
            directory,
            "gap",
            "policies: [{name: default, on-dead-letter: pause, limits: [{rate: 100/s, cost: \"json:/n\"}]}]")) {
      ChildProcess firstInstance = deployment.startInstance("a").awaitReady();
      try (TrafficDriver traffic = TrafficDriver.forInput("gap")) {
        Stream.of("{\"n\":1}", "{}", "{\"n\":1}")
            .forEach(value ->
                traffic.sendEvent(
                    "a",
                    1,
                    traffic.createRecord(
                        1, null, TrafficDriver.toBytes("a"), TrafficDriver.toBytes(value))));
        traffic.pollUntil("the dead letter", () -> traffic.finalRecordsById.size() == 2);
        firstInstance.close();
        ChildProcess secondInstance = deployment.startInstance("b").awaitReady();
        traffic.pollFor(2000);
        assertThat(traffic.finalRecordsById).hasSize(2);
        assertThat(
                deployment.runCommand(0, "tenants list --paused --url " + secondInstance.getUrl()))
            .containsPattern("a +default .* dead-letter");
        HttpTestClient.of(secondInstance).postJson("/api/tenant/resume", Map.of("tenant", "a"));
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
      }
    }
  }

  @Test
  void redriveDoesNotAffectOtherDeploymentOnSameTopics() throws IOException {
    try (TestDeployment deployment =
        new TestDeployment(directory, "twice", "policies: [{name: default, limits: blocked}]")) {
      HttpTestClient firstClient = HttpTestClient.of(deployment.startInstance("a").awaitReady());
      HttpTestClient secondClient =
          HttpTestClient.of(
              deployment
                  .registerProcess(
                      ChildProcess.startInstance(
                          directory.resolve("b"),
                          "--input twice --name second --output twice-second --rate 100/s"))
                  .awaitReady());
      try (TrafficDriver traffic = TrafficDriver.forInput("twice")) {
        IntStream.range(0, 20).forEach(_ -> traffic.sendEvent("a", 0));
        traffic.awaitAllEvents();
        firstClient.postJson(
            "/api/policies/apply", Map.of("yaml", TestDeployment.formatDefaultPolicy("100/s")));
        assertThat(secondClient.postJson("/api/redrive", Map.of()).required("sent").asInt())
            .isZero();
        assertThat(firstClient.postJson("/api/redrive", Map.of()).required("sent").asInt())
            .isEqualTo(20);
        traffic.pollUntil("the redriven events", () -> traffic.history.releases.size() == 20);
        Waits.waitUntil(
            "the second deployment to ignore the redriven events",
            () ->
                secondClient.getJson("/api/overview").requiredAt("/totals/ignored").asInt() == 20);
      }
    }
  }
}
