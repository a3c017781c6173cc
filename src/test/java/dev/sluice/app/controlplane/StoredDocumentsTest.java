package dev.sluice.app.controlplane;

import static dev.sluice.app.controlplane.PolicyRecordSamples.readFrozenValues;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.event.Tenant;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import dev.sluice.policy.Controls.Action;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Pins the JSON and the names of what is stored on the policies topic and in the local file. */
class StoredDocumentsTest {
  private static final PolicyVersion POLICIES =
      new PolicyVersion(1, 7, 1000, "ops", "launch", "digest", true, "[]");
  private static final String POLICIES_JSON =
      """
      {"format":1,"version":7,"timeMs":1000,"by":"ops","note":"launch","fileDigest":"digest",\
      "locked":true,"yaml":"[]"}\
      """;

  private static final ControlsVersion CONTROLS =
      new ControlsVersion(
          2,
          3,
          "ops",
          "reset",
          Map.of("a", new ControlsVersion.StoredPause("ops", 1)),
          Map.of("b", new ControlsVersion.StoredOverride("ops", 2, Map.of("rate", "5/s"))),
          List.of(
              new ControlsVersion.StoredCommand(4, Action.RESUME, true, ""),
              new ControlsVersion.StoredCommand(5, Action.PURGE, false, "c"),
              new ControlsVersion.StoredCommand(6, Action.RESET, false, "d")));
  private static final String CONTROLS_JSON =
      """
      {"format":2,"version":3,"by":"ops","change":"reset","pauses":{"a":{"by":"ops","sinceMs":1}},\
      "overrides":{"b":{"by":"ops","untilMs":2,"limit":{"rate":"5/s"}}},"commands":[\
      {"id":4,"action":"RESUME","all":true,"tenant":""},\
      {"id":5,"action":"PURGE","all":false,"tenant":"c"},\
      {"id":6,"action":"RESET","all":false,"tenant":"d"}]}\
      """;

  @Test
  void policiesJsonIsUnchanged() {
    assertThat(VersionedJsonCodec.encode(POLICIES)).asString(UTF_8).isEqualTo(POLICIES_JSON);
    assertThat(PolicyRecordParser.parsePolicies(POLICIES_JSON.getBytes(UTF_8))).isEqualTo(POLICIES);
  }

  @Test
  void controlsJsonIsUnchanged() {
    assertThat(VersionedJsonCodec.encode(CONTROLS)).asString(UTF_8).isEqualTo(CONTROLS_JSON);
    assertThat(PolicyRecordParser.parseControls(CONTROLS_JSON.getBytes(UTF_8), _ -> {}))
        .isEqualTo(CONTROLS);
  }

  @Test
  void localSnapshotJsonIsUnchanged() {
    LocalPolicySnapshot snapshot = new LocalPolicySnapshot(1, "id", "digest", POLICIES, CONTROLS);
    String json =
        """
        {"format":1,"stateId":"id","fileDigest":"digest","policies":%s,"controls":%s}\
        """
            .formatted(POLICIES_JSON, CONTROLS_JSON);
    assertThat(VersionedJsonCodec.encode(snapshot)).asString(UTF_8).isEqualTo(json);
    assertThat(PolicyRecordParser.parseLocalSnapshot(json.getBytes(UTF_8))).isEqualTo(snapshot);
  }

  @Test
  void topicNameIsUnchanged() {
    assertThat(PolicyTopicStore.getTopicName("shop")).isEqualTo("shop-limiter-policies");
  }

  @Test
  void readsEveryFieldOfFormat1() throws IOException {
    List<byte[]> samples = readFrozenValues(1);
    PolicyVersion policies = PolicyRecordParser.parsePolicies(samples.get(0));
    ControlsVersion controls = PolicyRecordParser.parseControls(samples.get(1), _ -> {});

    assertThat(VersionedJsonCodec.encode(policies)).isEqualTo(samples.get(0));
    assertThat(VersionedJsonCodec.encode(controls)).isEqualTo(samples.get(1));
    assertThat(policies.parsePolicies(1))
        .isEqualTo(Policies.of(Policy.named("default").limits(Limit.tokenBucket("5/s", 5))));
    Tenant acme = Tenant.of("acme");
    assertThat(controls.toControls(1999, 1))
        .isEqualTo(
            new Controls(
                Set.of(Tenant.of(new byte[] {-1})),
                Map.of(acme, Limit.tokenBucket("500/s", 500)),
                List.of(
                    new Controls.Command(5, Controls.Action.PURGE, acme),
                    new Controls.Command(6, Controls.Action.RESUME, null))));
    assertThat(controls.toControls(2000, 1).overrides()).isEmpty();
  }

  @Test
  void readsEveryFieldOfFormat2() throws IOException {
    List<byte[]> samples = readFrozenValues(2);
    ControlsVersion controls = PolicyRecordParser.parseControls(samples.get(0), _ -> {});

    assertThat(VersionedJsonCodec.encode(controls)).isEqualTo(samples.get(0));
    assertThat(controls.toControls(0, 1).commands())
        .containsExactly(new Controls.Command(7, Controls.Action.RESET, Tenant.of("acme")));
  }
}
