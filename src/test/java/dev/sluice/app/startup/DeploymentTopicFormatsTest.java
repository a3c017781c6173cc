package dev.sluice.app.startup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentRecordType;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.deployment.LocalStateEpoch;
import dev.sluice.app.deployment.RecordChecksum;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.app.loss.BacklogLossTracker;
import dev.sluice.app.loss.DataLoss;
import dev.sluice.app.offsets.OffsetSnapshot;
import dev.sluice.app.offsets.OffsetSnapshot.PartitionOffsets;
import dev.sluice.app.offsets.OffsetSnapshot.TopicOffsets;
import dev.sluice.app.retrytopic.RetryTopicClaim;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class DeploymentTopicFormatsTest {
  private static final Path VERSION_1 =
      Path.of("src/test/resources/formats/deployment-version-1.json");

  @ParameterizedTest
  @CsvSource({"1, false", "2, true", "3, true"})
  void decodesEveryDescriptorVersion(int version, boolean hasSharesTopic) throws IOException {
    byte[] json =
        Files.readAllBytes(VERSION_1.resolveSibling("deployment-version-" + version + ".json"));

    assertThat(DeploymentDescriptor.TYPE.decode(json, "t"))
        .isEqualTo(createDescriptor(hasSharesTopic));
  }

  @Test
  void encodesDescriptorAsVersionThree() throws IOException {
    assertThat(VersionedJsonCodec.encode(createDescriptor(true)))
        .asString(UTF_8)
        .isEqualTo(Files.readString(VERSION_1.resolveSibling("deployment-version-3.json")).strip());
  }

  private static DeploymentDescriptor createDescriptor(boolean hasSharesTopic) {
    return new DeploymentDescriptor(
        3,
        "header:customer, key",
        Map.of("orders", "orders-allowed"),
        "orders-retry",
        6,
        Map.of(
            "shop-limiter-backlog-changelog",
            "5bGm0N3xQfKkqzNqzQ1wXg",
            "shop-limiter-tenants-changelog",
            "Jd8sS2vUT0-0yq3mCq7d9A"),
        hasSharesTopic);
  }

  @Test
  void descriptorVersionTwoHasSharesTopic() throws IOException {
    DeploymentDescriptor capped =
        DeploymentDescriptor.TYPE.decode(
            Files.readAllBytes(VERSION_1.resolveSibling("deployment-version-2.json")), "t");
    assertThat(capped.hasSharesTopic()).isTrue();
    assertThat(
            capped.findChangesTo(
                DeploymentDescriptor.TYPE.decode(Files.readAllBytes(VERSION_1), "t")))
        .contains(
            new DeploymentDescriptor.IncompatibleChange(
                "`downstream` no longer has a cap or a breaker", false));
  }

  @Test
  void drainStateMatchesFrozenSample() throws IOException {
    String frozenJson = Files.readString(VERSION_1.resolveSibling("intake-version-1.json")).strip();
    DrainState drainState = DrainState.TYPE.decode(frozenJson.getBytes(UTF_8), "t");
    assertThat(drainState).isEqualTo(DrainState.NOT_DRAINING.withStoppedInput(List.of("billing")));
    assertThat(new String(VersionedJsonCodec.encode(drainState), UTF_8)).isEqualTo(frozenJson);
  }

  static Stream<Arguments> getFrozenSamples() {
    return Stream.of(
        Arguments.of(
            "offsets",
            OffsetSnapshot.TYPE,
            new OffsetSnapshot(
                1,
                1799494200000L,
                812,
                Map.of(
                    "orders",
                    new TopicOffsets(
                        "q2Vb7n0xR5e1uYt4Lw8ZsA",
                        false,
                        List.of(new PartitionOffsets(40, 41, 57), PartitionOffsets.UNREAD))))),
        Arguments.of(
            "backlog",
            BacklogLossTracker.TYPE,
            new BacklogLossTracker.BacklogSizeSnapshot(
                1, 1799494200000L, "Jd8sS2vUT0-0yq3mCq7d9A", Map.of(3, 9L))),
        Arguments.of(
            "loss",
            DataLoss.TYPE,
            new DataLoss(
                1, "orders", "q2Vb7n0xR5e1uYt4Lw8ZsA", 41, 541, 620, 1799494200000L, "text")),
        Arguments.of(
            "retry-topic",
            RetryTopicClaim.TYPE,
            new RetryTopicClaim(1, "orders-retry", "q1Sh-9_ISia_zwGINzRvyQ", true, true)),
        Arguments.of("state-epoch", LocalStateEpoch.TYPE, new LocalStateEpoch(1, "5f0c")));
  }

  @ParameterizedTest
  @MethodSource("getFrozenSamples")
  void decodesAndEncodesFrozenSample(String key, DeploymentRecordType<?> type, Object expected)
      throws IOException {
    String frozenJson = Files.readString(VERSION_1.resolveSibling(key + "-version-1.json")).strip();
    assertThat(type.key()).isEqualTo(key);
    assertThat(type.decode(frozenJson.getBytes(UTF_8), "t")).isEqualTo(expected);
    assertThat(new String(VersionedJsonCodec.encode(expected), UTF_8)).isEqualTo(frozenJson);
  }

  @Test
  void checksumMatchesFrozenSample() throws IOException {
    byte[] value =
        Files.readString(VERSION_1.resolveSibling("intake-version-1.json")).strip().getBytes(UTF_8);
    assertThat(RecordChecksum.createHeader("q2Vb7n0xR5e1uYt4Lw8ZsA", 7, "intake", value))
        .asString(UTF_8)
        .isEqualTo(Files.readString(VERSION_1.resolveSibling("checksum-version-1.txt")).strip());
  }
}
