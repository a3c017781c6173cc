package dev.sluice.faults;

import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.KeyStores;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.security.scram.ScramLoginModule;

/**
 * Runs Sluice with SASL/SCRAM over TLS and only the documented ACLs, and then revokes some of them.
 */
final class AuthenticationFaults {
  private static final Path ACL_DOCS = Path.of("topology-docs/running.md");
  private static final Pattern ACL_ROW_PATTERN =
      Pattern.compile(
          "(?m)^\\| (Topic|Group|Transactional id) \\| `([^`]+)`[^|]* \\| ([A-Za-z, ]+) \\|");
  private static final String PASSWORD = "correct-horse-battery";

  private final String address;
  private final String keyStore;

  AuthenticationFaults(Path directory) throws IOException {
    address = KafkaTestClient.findFreeAddress();
    keyStore = KeyStores.createSelfSigned(Files.createDirectories(directory), PASSWORD).toString();
  }

  Map<String, String> getBrokerSettings() {
    return Map.of(
        "listeners",
        "SASL_SSL://" + address,
        "listener.security.protocol.map",
        "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "sasl.enabled.mechanisms",
        "SCRAM-SHA-512",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config",
        ScramLoginModule.class.getName() + " required;",
        "ssl.keystore.location",
        keyStore,
        "ssl.keystore.password",
        PASSWORD,
        "authorizer.class.name",
        "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        // The brokers, the load generator and the audit use the plaintext listener.
        "super.users",
        "User:ANONYMOUS");
  }

  void injectAclFaults(FaultRun run, SuiteOptions options) throws IOException {
    KafkaTestClient client = run.cluster.client;
    ScramCredentialInfo scram = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096);
    awaitResult(
        client
            .admin
            .alterUserScramCredentials(
                List.of(new UserScramCredentialUpsertion("sluice", scram, PASSWORD)))
            .all());
    List<AclBinding> acls = createDocumentedAcls(client, run.inputTopic);
    run.instances.kafkaSettings.putAll(
        Map.of(
            "bootstrap.servers",
            address,
            "security.protocol",
            "SASL_SSL",
            "sasl.mechanism",
            "SCRAM-SHA-512",
            "sasl.jaas.config",
            ScramLoginModule.class.getName()
                + " required username=sluice password=\""
                + PASSWORD
                + "\";",
            "ssl.truststore.location",
            keyStore,
            "ssl.truststore.password",
            PASSWORD));

    // These faults need the documented ACLs for adding partitions and for fencing a dead instance.
    TopicFaults.addInputPartitions(
        run, new SuiteOptions(options.outputDirectory(), options.seed(), 0, Map.of()));
    run.awaitAssignment(1);
    run.awaitReleases();
    run.recordFault("kill -9 of 1");
    run.instances.killInstance(1);
    run.awaitReleases();
    assertThat(run.instances.getProcess(0).getOutput())
        .doesNotContain(" - Cannot", "AuthorizationException", PASSWORD);

    denyPoliciesTopic(run);

    AclBinding writeAcl =
        acls.stream()
            .filter(acl ->
                acl.pattern().name().equals(run.outputTopic)
                    && acl.entry().operation() == AclOperation.WRITE)
            .findFirst()
            .orElseThrow();
    run.recordFault("Write on the output revoked");
    client.deleteAcl(writeAcl);
    assertThat(run.instances.awaitExit(0, 1).lines().toList())
        .last()
        .asString()
        .contains("denied access", run.outputTopic);
    client.createAcl(writeAcl);
  }

  /**
   * A policy edit must stay active while the policies topic is unreadable, also across a restart.
   */
  private static void denyPoliciesTopic(FaultRun run) throws IOException {
    HttpTestClient http = HttpTestClient.of(run.instances.getProcess(0));
    http.postJson("/api/redrive", Map.of("reason", "expired"));
    long version =
        http.postJson(
                "/api/policies/apply",
                Map.of("yaml", TenantProfile.EVERY_ALGORITHM.formatPolicies(700)))
            .required("version")
            .asLong();
    run.recordFault("Read on the policies topic denied, and a restart");
    AclBinding denyAcl =
        run.cluster.client.createAcl(
            "Topic",
            PolicyTopicStore.getTopicName(run.inputTopic + "-sluice"),
            "Read",
            AclPermissionType.DENY);
    run.waitUntil(
        "the instance to report the denial", () -> getProblems(http).contains("cannot be read"));
    run.instances.stopInstance(0);
    HttpTestClient restartedClient =
        HttpTestClient.of(run.instances.startInstance(0).awaitOutput("Ready, with"));
    run.awaitReleases();
    assertThat(restartedClient.getPolicyVersion()).isEqualTo(version);
    assertThat(getProblems(restartedClient))
        .contains("last known policies remain active")
        .doesNotContain(PASSWORD);
    restartedClient.expectStatus(503, "/api/tenant/pause", Map.of("tenant", "any"));
    run.cluster.client.deleteAcl(denyAcl);
    run.waitUntil("the topic to be read again", () -> getProblems(restartedClient).equals("[]"));
  }

  private static String getProblems(HttpTestClient instance) {
    return instance.getJson("/api/overview").required("problems").toString();
  }

  /** Creates the ACLs in the docs' table, replacing its example topic {@code orders}. */
  private static List<AclBinding> createDocumentedAcls(KafkaTestClient client, String inputTopic)
      throws IOException {
    List<AclBinding> acls = new ArrayList<>();
    for (MatchResult row :
        ACL_ROW_PATTERN
            .matcher(Files.readString(ACL_DOCS).split("## ACLs", 2)[1])
            .results()
            .toList()) {
      String name = row.group(2).replace("orders", inputTopic);

      for (String operation : row.group(3).split(", ", -1)) {
        acls.add(client.createAcl(row.group(1), name, operation, AclPermissionType.ALLOW));
      }
    }
    return acls;
  }
}
