package dev.sluice.it.deployment;

import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static dev.sluice.it.support.TrafficDriver.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.embedded.EmbeddedKafka;
import dev.sluice.guarantees.GuaranteeAssertions;
import dev.sluice.it.deployment.HangingTransactionWriter.ProducerIdentity;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.KafkaTestClient;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests recovery from hanging transactions, on a dedicated broker that accepts writes that bypass
 * the transaction coordinator.
 */
@IntegrationTest
@Tag("slow")
class HangingTransactionIT {
  private static final int PARTITION_COUNT = 2;
  private static final String LOGIN_MODULE = PlainLoginModule.class.getName() + " required ";

  private static EmbeddedKafka kafka;
  private static KafkaTestClient client;
  private static HangingTransactionWriter hangingWriter;
  private static String saslAddress;

  private final List<ChildProcess> instances = new ArrayList<>();

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path directory;

  @BeforeAll
  static void startBroker() throws IOException {
    saslAddress = KafkaTestClient.findFreeAddress();
    kafka =
        EmbeddedKafka.start(
            0,
            Map.of(
                "transaction.partition.verification.enable", "false",
                "listeners", "SASL_PLAINTEXT://" + saslAddress,
                "listener.security.protocol.map",
                    "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
                "sasl.enabled.mechanisms", "PLAIN",
                "listener.name.sasl_plaintext.plain.sasl.jaas.config",
                    LOGIN_MODULE + "user_sluice=\"test-password\";",
                "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users", "User:ANONYMOUS",
                "offsets.topic.num.partitions", "5"));
    client = new KafkaTestClient(kafka.getBootstrapServers());
    hangingWriter =
        new HangingTransactionWriter(
            Integer.parseInt(kafka.getBootstrapServers().split(":", 2)[1]));
    client.createTopic("scratch", PARTITION_COUNT);
  }

  @AfterEach
  void killInstances() {
    instances.forEach(ChildProcess::close);
  }

  @AfterAll
  static void stopBroker() {
    client.close();
    kafka.close();
  }

  @Test
  void abortsOwnHangingTransactionsAndReportsOthers() throws IOException {
    client.createTopic("open", PARTITION_COUNT);
    ChildProcess firstInstance = startInstance("open");
    try (TrafficDriver traffic = createTraffic("open");
        KafkaProducer<byte[], byte[]> upstream = createProducer("upstream");
        KafkaProducer<byte[], byte[]> redrive = createProducer("open-sluice-redrive")) {
      deliverEvents(traffic);
      firstInstance.close();

      // The restarted thread reuses this transactional id, so its first commit would commit the
      // record.
      ProducerIdentity threadProducer = endTransaction(findThreadId("open"), false);
      writeRecord(threadProducer, "open-allowed", 0);
      // No producer reuses this transactional id.
      ProducerIdentity departedProducer = endTransaction(createThreadId("open"), false);
      writeRecord(departedProducer, "open-sluice-limiter-tenants-changelog", 0);
      writeRecord(departedProducer, "open-sluice-limiter-policies", 0);
      writeRecord(departedProducer, "open-allowed", 1);
      ProducerIdentity offsetProducer = endTransaction(createThreadId("open"), false);
      hangingWriter.writeOffset(
          offsetProducer, "open-sluice", new TopicPartition("open", 1), 1_000_000);
      // A write with the coordinator's current epoch needs fencing before the abort.
      writeRecord(describeProducer(fenceProducer(createThreadId("open"))), "open-retry", 1);

      ProducerIdentity committedProducer = endTransaction(createThreadId("open"), true);
      writeRecord(committedProducer, "open-dlt", 0);
      ProducerIdentity otherApplicationProducer = endTransaction("another-application", false);
      long otherApplicationOffset =
          writeRecord(otherApplicationProducer, "open-sluice-limiter-deployment", 0);

      ChildProcess secondInstance = startInstance("open");
      deliverEvents(traffic);
      assertThat(secondInstance.awaitOutput("topic __consumer_offsets").getOutput())
          .contains("Aborted a hanging transaction on topic open-allowed, partition 0");
      secondInstance.awaitOutput("Aborted a hanging transaction on topic open-retry, partition 1");

      // A regular transaction stays open on the input, and a killed redrive's on the retry topic.
      upstream.beginTransaction();
      var _ = upstream.send(new ProducerRecord<>("open", 0, toBytes("acme"), toBytes("event")));
      upstream.flush();
      redrive.beginTransaction();
      var _ =
          redrive.send(new ProducerRecord<>("open-retry", 0, toBytes("acme"), toBytes("event")));
      redrive.flush();
      secondInstance.awaitOutput("Aborted the open transaction of open-sluice-redrive");

      Waits.waitUntil(
          "both stalls to be reported", () -> getProblems(secondInstance).contains("of 2 stalls"));
      assertThat(secondInstance.getHealthStatus("ready")).isEqualTo(503);
      assertThat(secondInstance.getHealthStatus("live")).isEqualTo(200);
      List<String> problems = new ArrayList<>();
      for (int index = 0; index < 2; index++) {
        problems.add(
            abortReportedTransaction(
                secondInstance,
                Map.of(
                    "open-dlt",
                    committedProducer,
                    "open-sluice-limiter-deployment",
                    otherApplicationProducer)));
      }
      assertThat(problems)
          .satisfiesExactlyInAnyOrder(
              problem ->
                  assertThat(problem)
                      .contains(
                          "may have been committed",
                          "producer id " + committedProducer.producerId())
                      .contains(formatAbortCommand(kafka.getBootstrapServers(), "open-dlt", 0)),
              problem ->
                  assertThat(problem)
                      .contains(
                          "of another application",
                          "producer id " + otherApplicationProducer.producerId())
                      .contains(
                          formatAbortCommand(
                              kafka.getBootstrapServers(),
                              "open-sluice-limiter-deployment",
                              otherApplicationOffset)));
      Waits.waitUntil("readiness", () -> secondInstance.getHealthStatus("ready") == 200);
      assertThat(describeTransaction("upstream").state()).isEqualTo(TransactionState.ONGOING);
      assertThat(describeTransaction("open-sluice-redrive").state())
          .isEqualTo(TransactionState.EMPTY);
      upstream.abortTransaction();

      deliverEvents(traffic);
    }
  }

  @Test
  void abortsWithDocumentedAclsAndReportsUnauthorizedPartitions() throws IOException {
    client.createTopic("secure", PARTITION_COUNT);
    grantAccess("Topic", "secure", "Read DescribeConfigs");
    grantAccess("Topic", "secure-allowed", "Write DescribeConfigs Create");
    grantAccess("Topic", "secure-retry", "Read Write DescribeConfigs Create Alter");
    grantAccess("Topic", "secure-dlt", "Read Write DescribeConfigs Create AlterConfigs");
    grantAccess(
        "Topic", "secure-sluice-*", "Read Write DescribeConfigs Create Alter AlterConfigs Delete");
    grantAccess("Group", "secure-sluice", "Read");
    grantAccess("Transactional id", "secure-sluice-*", "Write");
    String[] credentials = {
      "bootstrap.servers=" + saslAddress,
      "security.protocol=SASL_PLAINTEXT",
      "sasl.mechanism=PLAIN",
      "sasl.jaas.config=" + LOGIN_MODULE + "username=\"sluice\" password=\"test-password\";"
    };
    ChildProcess firstInstance = startInstance("secure", credentials);
    try (TrafficDriver traffic = createTraffic("secure");
        KafkaProducer<byte[], byte[]> upstream = createProducer("hidden-upstream")) {
      deliverEvents(traffic);
      firstInstance.close();
      ProducerIdentity threadProducer = endTransaction(findThreadId("secure"), false);
      writeRecord(threadProducer, "secure-sluice-limiter-tenants-changelog", 0);
      ProducerIdentity departedProducer = endTransaction(createThreadId("secure"), false);
      writeRecord(departedProducer, "secure-sluice-limiter-tenants-changelog", 1);
      writeRecord(departedProducer, "secure-dlt", 0);

      ChildProcess secondInstance = startInstance("secure", credentials);
      deliverEvents(traffic);
      secondInstance.awaitOutput("Aborted a hanging transaction on topic secure-dlt, partition 0");

      // The ACLs hide the id of this regular transaction, which is older than the two below.
      upstream.beginTransaction();
      var _ = upstream.send(new ProducerRecord<>("secure", 0, toBytes("acme"), toBytes("event")));
      upstream.flush();
      ProducerIdentity unreadableProducer = endTransaction(createThreadId("secure"), false);
      writeRecord(unreadableProducer, "secure-allowed", 0);
      hangingWriter.writeOffset(
          unreadableProducer, "secure-sluice", new TopicPartition("secure-retry", 0), 0);
      Waits.waitUntil(
          "both stalls to be reported", () -> getProblems(secondInstance).contains("of 2 stalls"));

      List<String> problems = new ArrayList<>();
      for (int index = 0; index < 2; index++) {
        problems.add(
            abortReportedTransaction(
                secondInstance,
                Map.of(
                    "secure-allowed",
                    unreadableProducer,
                    "__consumer_offsets",
                    unreadableProducer)));
      }
      assertThat(problems)
          .satisfiesExactlyInAnyOrder(
              problem ->
                  assertThat(problem)
                      .contains("needs Read on the topic", "--bootstrap-server " + saslAddress)
                      .contains("abort --topic secure-allowed --partition 0 --start-offset"),
              problem -> assertThat(problem).contains("needs Read on topic __consumer_offsets"));
      Waits.waitUntil("readiness", () -> secondInstance.getHealthStatus("ready") == 200);
      upstream.abortTransaction();

      deliverEvents(traffic);
      assertThat(secondInstance.getOutput()).doesNotContain("test-password", "on topic secure,");

      secondInstance.close();
      String changelog = "secure-sluice-limiter-tenants-changelog";
      long committedOffset =
          writeRecord(endTransaction(threadProducer.transactionalId(), true), changelog, 0);
      startInstance("secure", credentials)
          .awaitOutput("Completed the commit of a hanging transaction on topic " + changelog);
      deliverEvents(traffic);
      assertRecordIsCommitted(new TopicPartition(changelog, 0), committedOffset);
    }
  }

  private static void assertRecordIsCommitted(TopicPartition partition, long offset) {
    try (KafkaConsumer<byte[], byte[]> consumer = client.createConsumer()) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, offset);
      assertThat(consumer.poll(Duration.ofMinutes(1)))
          .first()
          .returns(offset, ConsumerRecord::offset);
    }
  }

  private ChildProcess startInstance(String inputTopic, String... kafkaSettings) {
    List<String> command =
        new ArrayList<>(List.of(ChildProcess.LAUNCHER.toString(), "run", "--input", inputTopic));
    command.addAll(List.of("--rate", "1000/s", "--state-dir", "state", "--http", "127.0.0.1:0"));
    Stream.of(kafkaSettings).forEach(setting -> command.addAll(List.of("-X", setting)));
    ChildProcess instance =
        new ChildProcess(
            directory, Map.of("KAFKA_BOOTSTRAP_SERVERS", kafka.getBootstrapServers()), command);
    instances.add(instance);
    return instance.awaitReady();
  }

  private static TrafficDriver createTraffic(String inputTopic) {
    return new TrafficDriver(
        client, inputTopic, Map.of(), inputTopic + "-allowed", inputTopic + "-dlt");
  }

  /** Each hanging record has the id of the first event, so committing one is a duplicate. */
  private static void deliverEvents(TrafficDriver traffic) {
    for (int index = 0; index < 40; index++) {
      traffic.sendEvent("tenant-" + index % 7, index % PARTITION_COUNT);
    }
    traffic.awaitAllEvents();
    GuaranteeAssertions.assertExactlyOnce(traffic.history);
    GuaranteeAssertions.assertOrder(traffic.history);
  }

  /** Returns the record's offset. */
  private static long writeRecord(ProducerIdentity producer, String topic, int partition)
      throws IOException {
    Header[] headers = {new RecordHeader("id", toBytes("0"))};
    return hangingWriter.writeRecord(
        producer,
        new TopicPartition(topic, partition),
        new SimpleRecord(System.currentTimeMillis(), toBytes("hanging"), null, headers));
  }

  /**
   * Aborts the reported transaction, as {@code kafka-transactions.sh} would. Returns the report.
   */
  private static String abortReportedTransaction(
      ChildProcess instance, Map<String, ProducerIdentity> producerByTopic) {
    String problem = getProblems(instance);
    String topic = problem.replaceFirst(".* abort --topic (\\S+) .*", "$1");
    assertThat(producerByTopic).containsKey(topic);
    ProducerIdentity producer = producerByTopic.get(topic);
    int partition =
        topic.equals("__consumer_offsets") ? Utils.abs("secure-sluice".hashCode()) % 5 : 0;
    AbortTransactionSpec marker =
        new AbortTransactionSpec(
            new TopicPartition(topic, partition), producer.producerId(), producer.epoch(), 0);
    awaitResult(client.admin.abortTransaction(marker).all());
    Waits.waitUntil("the report to end", () -> !getProblems(instance).contains("--topic " + topic));
    return problem;
  }

  private static String getProblems(ChildProcess instance) {
    return HttpTestClient.of(instance).getJson("/api/overview").required("problems").toString();
  }

  private static String formatAbortCommand(String address, String topic, long startOffset) {
    return "kafka-transactions.sh --bootstrap-server %s abort --topic %s --partition 0 --start-offset %d"
        .formatted(address, topic, startOffset);
  }

  /**
   * Commits or aborts a transaction on topic {@code scratch}, and returns its producer identity.
   */
  private static ProducerIdentity endTransaction(String transactionalId, boolean commit) {
    try (KafkaProducer<byte[], byte[]> producer = createProducer(transactionalId)) {
      ProducerIdentity identity = describeProducer(transactionalId);
      producer.beginTransaction();
      var _ = producer.send(new ProducerRecord<>("scratch", toBytes("record")));
      producer.flush();
      if (commit) {
        producer.commitTransaction();
      } else {
        producer.abortTransaction();
      }
      return identity;
    }
  }

  /** The transaction timeout is longer than the test, so the broker aborts no transaction. */
  private static KafkaProducer<byte[], byte[]> createProducer(String transactionalId) {
    KafkaProducer<byte[], byte[]> producer =
        client.createProducer(
            Map.of("transactional.id", transactionalId, "transaction.timeout.ms", 900_000));
    producer.initTransactions();
    return producer;
  }

  private static String fenceProducer(String transactionalId) {
    awaitResult(client.admin.fenceProducers(List.of(transactionalId)).all());
    return transactionalId;
  }

  private static ProducerIdentity describeProducer(String transactionalId) {
    TransactionDescription description = describeTransaction(transactionalId);
    return new ProducerIdentity(
        transactionalId, description.producerId(), (short) description.producerEpoch());
  }

  private static TransactionDescription describeTransaction(String transactionalId) {
    return awaitResult(
        client.admin.describeTransactions(List.of(transactionalId)).description(transactionalId));
  }

  private static String findThreadId(String inputTopic) {
    return awaitResult(client.admin.listTransactions().all()).stream()
        .map(TransactionListing::transactionalId)
        .filter(id -> id.startsWith(inputTopic + "-sluice-") && !id.endsWith("-redrive"))
        .findFirst()
        .orElseThrow();
  }

  private static String createThreadId(String inputTopic) {
    return inputTopic + "-sluice-" + UUID.randomUUID() + "-1";
  }

  /** A {@code name} that ends in {@code *} is a prefix. */
  private static void grantAccess(String resourceType, String name, String operations) {
    for (String operation : operations.split(" ", -1)) {
      client.createAcl(resourceType, name, operation, AclPermissionType.ALLOW);
    }
  }
}
