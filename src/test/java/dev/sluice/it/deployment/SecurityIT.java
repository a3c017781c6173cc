package dev.sluice.it.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.KeyStores;
import dev.sluice.it.support.TrafficDriver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests SASL over TLS on a dedicated broker. */
@IntegrationTest
@Tag("slow")
class SecurityIT {
  private static final String PASSWORD = "correct-horse-battery";
  private static final String STORE_PASSWORD = "store-staple-secret";
  private static final String LOGIN_MODULE =
      "org.apache.kafka.common.security.plain.PlainLoginModule required ";

  @TempDir static Path directory;
  private static EmbeddedKafka kafka;
  private static KafkaTestClient client;
  private static String secureAddress;

  @BeforeAll
  static void startBroker() throws IOException {
    String keyStore = KeyStores.createSelfSigned(directory, STORE_PASSWORD).toString();
    secureAddress = KafkaTestClient.findFreeAddress();
    kafka =
        EmbeddedKafka.start(
            0,
            Map.of(
                "listeners",
                "SASL_SSL://" + secureAddress,
                "listener.security.protocol.map",
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
                "sasl.enabled.mechanisms",
                "PLAIN",
                "listener.name.sasl_ssl.plain.sasl.jaas.config",
                LOGIN_MODULE + "user_sluice=\"" + PASSWORD + "\";",
                "ssl.keystore.location",
                keyStore,
                "ssl.keystore.password",
                STORE_PASSWORD));
    client = new KafkaTestClient(kafka.getBootstrapServers());
    client.createTopic("secure", 2);
    Files.writeString(
        directory.resolve("sluice.yaml"),
        """
        kafka:
          security.protocol: SASL_SSL
          sasl.mechanism: PLAIN
          sasl.jaas.config: %s username="sluice" password=${PASSWORD};
          ssl.truststore.location: keys.p12
          ssl.truststore.password: %s
        topics: {input: secure}
        policies: [{name: default, limits: [{rate: 50/s}]}]
        """
            .formatted(LOGIN_MODULE, STORE_PASSWORD));
  }

  @AfterAll
  static void stopBroker() {
    client.close();
    kafka.close();
  }

  private static ChildProcess startInstance(String password, String flags) {
    return ChildProcess.launchSluice(
        directory,
        Map.of("PASSWORD", password),
        "run --config sluice.yaml --http off --bootstrap-server " + secureAddress + flags);
  }

  @Test
  void authenticatesEveryClientWithoutLoggingSecrets() {

    try (ChildProcess instance =
            startInstance('"' + PASSWORD + '"', " --kafka-log info").awaitOutput("Ready, with");
        TrafficDriver traffic = new TrafficDriver(client, "secure", Map.of(), "secure-allowed")) {
      IntStream.range(0, 150).forEach(i -> traffic.sendEvent("a", i % 2));
      traffic.awaitAllEvents();

      GuaranteeAssertions.assertExactlyOnce(traffic.history);
      assertThat(instance.terminate()).isZero();
      assertThat(instance.getOutput())
          .contains("sasl.jaas.config")
          .doesNotContain(PASSWORD, STORE_PASSWORD);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "wrong-horse"       | ''                                         | rejected the credentials
          unquoted wrong-horse| ''                                         | cannot set up a client
          "wrong-horse"       | ' -X ssl.truststore.password=wrong-horse'  | cannot set up a client
          "wrong-horse"       | ' -X security.protocol=PLAINTEXT'          | security.protocol
          """)
  void reportsAuthenticationFailureInOneLine(
      String password, String flags, String expectedMessage) {
    try (ChildProcess instance = startInstance(password, flags)) {
      assertThat(instance.awaitExit()).isEqualTo(1);
      assertThat(instance.getOutput())
          .hasLineCount(1)
          .contains(expectedMessage)
          .doesNotContain("wrong-horse", STORE_PASSWORD);
    }
  }
}
