package dev.sluice.it.deployment;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.api.ApiJson;
import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclPermissionType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs Sluice with only the topics and ACLs that {@code sluice topics} prints. */
@IntegrationTest
@Tag("slow")
class PreProvisionedClusterIT {
  private static final String LOGIN_MODULE =
      "org.apache.kafka.common.security.plain.PlainLoginModule required ";

  @Test
  void runsAndDrainsWithoutCreatePermission(@TempDir Path directory) throws IOException {
    String address = KafkaTestClient.findFreeAddress();
    Files.writeString(
        directory.resolve("sluice.yaml"),
        """
        kafka:
          bootstrap.servers: "%s"
          security.protocol: SASL_PLAINTEXT
          sasl.mechanism: PLAIN
          sasl.jaas.config: %s username="sluice" password="horse";
        topics: {input: locked}
        http: "off"
        start-from: group:billing
        downstream: {rate: 500/s, consumer-group: billing, max-lag: 100000}
        policies: [{name: default, limits: [{rate: 50/s}]}]
        """
            .formatted(address, LOGIN_MODULE));
    Map<String, String> brokerSettings =
        Map.of(
            "listeners", "SASL_PLAINTEXT://" + address,
            "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms", "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                LOGIN_MODULE + "user_sluice=\"horse\";",
            "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users", "User:ANONYMOUS");
    try (EmbeddedKafka kafka = EmbeddedKafka.start(0, brokerSettings);
        KafkaTestClient client = new KafkaTestClient(kafka.getBootstrapServers())) {
      client.createTopic("locked", 3);
      client.createAcl("topic", "locked", "Describe", AclPermissionType.ALLOW);
      client.createAcl("topic", "locked", "DescribeConfigs", AclPermissionType.ALLOW);
      client.createAcl("topic", "*", "Create", AclPermissionType.DENY);
      client.setGroupOffsets(
          "billing", Map.of(new TopicPartition("locked", 0), new OffsetAndMetadata(0)));

      JsonNode requirements = ApiJson.MAPPER.readTree(runCommand(directory, 0, "topics --json"));
      for (JsonNode acl : requirements.required("acls")) {
        acl.required("operations")
            .forEach(operation ->
                client.createAcl(
                    acl.required("resource").asText(),
                    acl.required("name").asText()
                        + (acl.required("prefixed").asBoolean() ? "*" : ""),
                    operation.asText(),
                    AclPermissionType.ALLOW));
      }
      assertThat(runCommand(directory, 1, "run"))
          .contains("Create on topic locked-allowed", "sluice topics", "Sluice's user");
      requirements
          .required("topics")
          .valueStream()
          .map(PreProvisionedClusterIT::toNewTopic)
          .forEach(client::createTopic);
      assertThat(runCommand(directory, 0, "topics --principal CN=o'neil;id"))
          .contains(
              "--topic locked-sluice-limiter-shares-repartition --partitions 3",
              "'User:CN=o'\\''neil;id'");

      try (ChildProcess instance =
              ChildProcess.launchSluice(
                      directory, Map.of(), "run --config sluice.yaml --kafka-log warn")
                  .awaitOutput("Ready, with");
          TrafficDriver traffic = new TrafficDriver(client, "locked", Map.of(), "locked-allowed")) {
        IntStream.range(0, 300).forEach(i -> traffic.sendEvent("a", i % 3));
        traffic.awaitAllEvents();
        GuaranteeAssertions.assertExactlyOnce(traffic.history);
        runCommand(directory, 0, "redrive");
        assertThat(runCommand(directory, 1, "drain --handover billing --timeout 15s"))
            .contains("events of locked-allowed to read");
        assertThat(instance.terminate()).isZero();
        // A drain closes the producer, which Streams logs if a transaction is open at that moment.
        assertThat(
                instance
                    .getOutput()
                    .replace("Cannot perform operation after producer has been closed", ""))
            .doesNotContain("Authoriz", "authoriz", "Cannot", "Created");
      }
    }
  }

  private static String runCommand(Path directory, int expectedExitCode, String arguments) {
    try (ChildProcess command =
        ChildProcess.launchSluice(directory, Map.of(), arguments + " --config sluice.yaml")) {
      assertThat(command.awaitExit()).as(command::getOutput).isEqualTo(expectedExitCode);
      return command.getOutput();
    }
  }

  private static NewTopic toNewTopic(JsonNode topic) {
    return new NewTopic(
            topic.required("name").asText(),
            topic.required("partitions").asInt(),
            topic.required("replicas").shortValue())
        .configs(
            topic
                .required("settings")
                .propertyStream()
                .collect(toMap(Map.Entry::getKey, setting -> setting.getValue().asText())));
  }
}
