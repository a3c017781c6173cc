package dev.sluice.app.controlplane;

import static dev.sluice.app.controlplane.PolicyRecordSamples.fuzzRecords;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.policy.Controls;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/**
 * No record on the policies topic makes a reader throw, or prevents a valid record from following
 * it.
 */
class PolicyRecordFuzzTest {
  private static void assertTimeIsPrintable(long timeMs) {
    assertThat(Instant.ofEpochMilli(timeMs).toString()).matches("\\d{4}-.*");
  }

  @Test
  void acceptsValidVersionAfterAnyPoliciesRecord() throws IOException {
    fuzzRecords(
        "policies/",
        value -> {
          VersionLog<PolicyVersion> versionLog =
              new VersionLog<>("policies", version -> version.parsePolicies(1), 3, _ -> {});
          versionLog.applyRecord(
              "policies/1000000000/a", value, 0, PolicyRecordParser::parsePolicies);
          boolean isAccepted = versionLog.findNewest().isPresent();
          assertThat(versionLog.findUnresolvedInvalidRecord(-1).isPresent())
              .isNotEqualTo(isAccepted);
          versionLog.findNewest().ifPresent(version -> assertTimeIsPrintable(version.timeMs()));

          PolicyVersion next =
              new PolicyVersion(
                  1,
                  versionLog.getNextVersion(),
                  0,
                  "",
                  "",
                  "",
                  false,
                  "[{name: a, limits: blocked}]");
          versionLog.applyRecord(
              "next", VersionedJsonCodec.encode(next), 1, PolicyRecordParser::parsePolicies);
          assertThat(versionLog.findNewest()).contains(next);
          return isAccepted;
        });
  }

  private static ControlsVersion parseControls(byte[] value) {
    return PolicyRecordParser.parseControls(value, _ -> {});
  }

  @Test
  void acceptsNewCommandAfterAnyControlsRecord() throws IOException {
    fuzzRecords(
        "controls/",
        value -> {
          VersionLog<ControlsVersion> versionLog =
              new VersionLog<>("controls", version -> version.toControls(0, 1), 3, _ -> {});
          versionLog.applyRecord("controls/3/a", value, 0, PolicyRecordFuzzTest::parseControls);
          boolean isAccepted = versionLog.findNewest().isPresent();
          assertThat(versionLog.findUnresolvedInvalidRecord(-1).isPresent())
              .isNotEqualTo(isAccepted);
          ControlsVersion current = versionLog.findNewest().orElse(ControlsVersion.EMPTY);
          current.pauses().values().forEach(pause -> assertTimeIsPrintable(pause.sinceMs()));
          current
              .overrides()
              .values()
              .forEach(override -> assertTimeIsPrintable(override.untilMs()));

          ControlsBuilder builder = new ControlsBuilder(current, 1000);
          builder.addCommand(Controls.Action.RESUME, null);
          ControlsVersion next = builder.buildVersion(versionLog.getNextVersion(), "", "");
          versionLog.applyRecord(
              "next", VersionedJsonCodec.encode(next), 1, PolicyRecordFuzzTest::parseControls);
          assertThat(versionLog.findNewest()).contains(next);
          long newId = next.commands().getLast().id();
          assertThat(newId).isGreaterThanOrEqualTo(1000);
          assertThat(current.commands()).allMatch(command -> command.id() < newId);
          return isAccepted;
        });
  }

  @Test
  void rejectsMillionsOfTokensBeforeBuildingTheJsonTree() {
    byte[] value = ("{\"format\":9,\"a\":[" + "{},".repeat(5_000_000) + "{}]}").getBytes(UTF_8);
    assertThatThrownBy(() -> PolicyRecordParser.parsePolicies(value))
        .hasMessage("Sluice did not write it");
  }
}
