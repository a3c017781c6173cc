package dev.sluice.app.startup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.deployment.RecordChecksum;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.app.loss.DataLoss;
import dev.sluice.app.provision.ClusterRequirements;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Config;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pins the names that other releases and other tools read, so that a rename cannot change them. */
class StoredNamesTest {
  @Test
  void pinsDeploymentTopicNameKeysAndHeader() {
    assertThat(DeploymentStore.getTopicName("shop")).isEqualTo("shop-limiter-deployment");
    assertThat(RecordChecksum.HEADER).isEqualTo("sluice-checksum");
    assertThat(DeploymentDescriptor.TYPE.key()).isEqualTo("deployment");
    assertThat(DrainState.TYPE.key()).isEqualTo("intake");
    assertThat(DataLoss.TYPE.withKeySuffix("orders/3").key()).isEqualTo("loss/orders/3");
  }

  @Test
  void pinsClientIdSuffix() {
    InstanceIdAndAddress identity = new InstanceIdAndAddress("0a1b2c3d", "host:8080");

    assertThat(identity.formatClientIdSuffix(true)).isEqualTo("#0a1b2c3d@host:8080");
    assertThat(identity.formatClientIdSuffix(false)).isEqualTo("-no-intake#0a1b2c3d@host:8080");
  }

  @ParameterizedTest
  @CsvSource({"'', id-1", "epoch-1, id-1/epoch-1"})
  void pinsMarkerFileContent(String stateEpoch, String expected, @TempDir Path directory)
      throws IOException {
    Path markerFile = directory.resolve("marker");
    TopicInfo changelog = new TopicInfo("changelog", "id-1", 1, 1, true, new Config(List.of()));

    StateDirectoryValidator.discardStateUnlessCurrent(markerFile, changelog, stateEpoch, () -> {});

    assertThat(markerFile).hasContent(expected);
  }

  @Test
  void pinsMarkerFileName(@TempDir Path directory) throws IOException {
    Path markerFile = Files.createFile(directory.resolve("shop.changelog-id"));
    Map<String, String> flags =
        Map.of("input", "orders", "rate", "1/s", "name", "shop", "state-dir", directory.toString());
    Configuration config = new ConfigurationLoader(Map.of(), flags, Map.of()).load(null);

    StateDirectoryValidator.invalidateState(config);

    assertThat(markerFile).doesNotExist();
  }

  @Test
  void pinsJsonFieldsOfTopicsCommand() {
    ClusterRequirements requirements =
        new ClusterRequirements(
            List.of(new ClusterRequirements.Topic("t", 4, -1, new TreeMap<>(Map.of("a", "b")))),
            List.of(new ClusterRequirements.Acl("topic", "t", false, List.of("Read"))));

    assertThat(new String(VersionedJsonCodec.encode(requirements), UTF_8))
        .isEqualTo(
            """
            {"topics":[{"name":"t","partitions":4,"replicas":-1,"settings":{"a":"b"}}],\
            "acls":[{"resource":"topic","name":"t","prefixed":false,"operations":["Read"]}]}\
            """);
  }
}
