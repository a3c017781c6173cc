package dev.sluice.it.control;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.internal.engine.storage.EventCodec;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.HttpTestClient;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TestDeployment;
import dev.sluice.it.support.TrafficDriver;
import dev.sluice.it.support.Waits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Writes dead letters in Sluice's format, and checks the records that redrives write to the retry
 * topic.
 */
@IntegrationTest
class RedriveIT {
  private static final String UNLIMITED_POLICY = "policies: [{name: default, limits: unlimited}]";

  @TempDir Path directory;

  private static ProducerRecord<byte[], byte[]> createDeadLetter(
      String inputTopic, String tenantHeader, byte[] key, byte[] value) {
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(inputTopic + "-dlt", 0, key, value);
    record
        .headers()
        .add("sluice-tenant", TrafficDriver.toBytes(tenantHeader))
        .add("sluice-source-topic", TrafficDriver.toBytes(inputTopic))
        .add("sluice-deployment", TrafficDriver.toBytes(inputTopic + "-sluice"))
        .add("sluice-reason", TrafficDriver.toBytes("blocked"));
    return record;
  }

  private static void writeRecord(ProducerRecord<byte[], byte[]> record) throws Exception {
    try (KafkaProducer<byte[], byte[]> producer =
        getBroker()
            .createProducer(
                Map.of(
                    "compression.type", "gzip",
                    "max.request.size", 40 << 20,
                    "buffer.memory", 40L << 20))) {
      producer.send(record).get();
    }
  }

  private static void writeDeadLetter(
      String inputTopic, String tenantHeader, String key, String value) throws Exception {
    writeRecord(
        createDeadLetter(
            inputTopic, tenantHeader, TrafficDriver.toBytes(key), TrafficDriver.toBytes(value)));
  }

  /** Runs every step of a redrive, and returns the counts of sent and of oversized dead letters. */
  private static List<Integer> runRedrive(HttpTestClient http, Map<String, Object> filter) {
    Map<String, Object> request = new HashMap<>(filter);
    int sentCount = 0;
    int tooLargeCount = 0;
    JsonNode step;
    do {
      step = http.postJson("/api/redrive", request);
      sentCount += step.required("sent").asInt();
      tooLargeCount += step.required("tooLarge").asInt();
      request.put("cursor", step.required("cursor"));
    } while (step.required("remaining").asLong() > 0);
    return List.of(sentCount, tooLargeCount);
  }

  /** Returns the committed records of a single-partition topic, except those with a null value. */
  private static List<ConsumerRecord<byte[], byte[]>> readRecords(String topic) {
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    long endOffset = getBroker().sumEndOffsets(topic);
    try (KafkaConsumer<byte[], byte[]> consumer = getBroker().createConsumer(topic)) {
      Waits.waitUntil(
          "the end of " + topic,
          () -> {
            consumer.poll(Duration.ofMillis(50)).forEach(records::add);
            return consumer.position(new TopicPartition(topic, 0)) >= endOffset;
          });
    }
    return records.stream().filter(record -> record.value() != null).toList();
  }

  private static void writeFormat1RedriveOffsets(String key, String tenants, long offset)
      throws Exception {
    String topicId = getBroker().describeTopic("redrive-marks-dlt").topicId().toString();
    String offsetsJson =
        """
        {"format":1,"topicId":"%s","filter":{"tenant":[%s],"reason":""},"offsets":{"0":%d}}\
        """
            .formatted(topicId, tenants, offset);
    writeRecord(
        new ProducerRecord<>(
            "redrive-marks-sluice-limiter-policies",
            TrafficDriver.toBytes(key),
            TrafficDriver.toBytes(offsetsJson)));
  }

  @Test
  void redrivesOnceDespiteForgedOffsetsAndDeletedTopic() throws Exception {
    String policiesTopic = "redrive-marks-sluice-limiter-policies";
    try (TestDeployment deployment =
        new TestDeployment(directory, "redrive-marks", 1, UNLIMITED_POLICY)) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      // An earlier release gave these two tenants the same header value, and redrove their records.
      writeDeadLetter("redrive-marks", "\\x01", "\1", "redriven earlier");
      writeDeadLetter("redrive-marks", "\\x01", "\\x01", "redriven earlier");
      writeFormat1RedriveOffsets("redrive/earlier", "\"\\\\x01\"", 2);
      writeFormat1RedriveOffsets("redrive/forged", "", 4);
      instance.awaitOutput("it marks dead letters as redriven that have not been written");
      writeFormat1RedriveOffsets("redrive/extreme", "", Long.MAX_VALUE);
      writeDeadLetter("redrive-marks", "\\x01", "\1", "byte");
      writeDeadLetter("redrive-marks", "\\x01", "\\x01", "text, unescaped header");
      writeDeadLetter("redrive-marks", "\\x5cx01", "\\x01", "text");
      writeDeadLetter("redrive-marks", "other", "other", "other");

      assertThat(runRedrive(http, Map.of("tenant", "\\x01"))).containsExactly(1, 0);
      assertThat(runRedrive(http, Map.of("tenant", "\\x5cx01"))).containsExactly(2, 0);
      instance.close();
      getBroker().deleteTopicAndWait(policiesTopic);
      ChildProcess restartedInstance = deployment.startInstance("a").awaitReady();
      assertThat(runRedrive(HttpTestClient.of(restartedInstance), Map.of())).containsExactly(1, 0);

      assertThat(restartedInstance.terminate()).isZero();
      getBroker().deleteTopicAndWait("redrive-marks-sluice-limiter-deployment");
      assertThat(deployment.runCommand(0, "redrive --config " + deployment.configFile))
          .contains("No matching dead letter");
      assertThat(readRecords("redrive-marks-retry"))
          .extracting(ConsumerRecord::value)
          .containsExactlyElementsOf(
              Stream.of("byte", "text, unescaped header", "text", "other")
                  .map(TrafficDriver::toBytes)
                  .toList());

      getBroker().deleteTopicAndWait(policiesTopic);
      getBroker().createTopic(policiesTopic, 1, "cleanup.policy", "compact");
      assertThat(deployment.runCommand(1, "tenants pause a --config " + deployment.configFile))
          .contains("has lost its policies and controls");
    }
  }

  private static ProducerRecord<byte[], byte[]> createPart(
      String tenant, String part, byte[] value) {
    ProducerRecord<byte[], byte[]> record = createDeadLetter("redrive-sizes", tenant, null, value);
    record.headers().add("sluice-part", TrafficDriver.toBytes(part));
    return record;
  }

  @Test
  @Tag("slow")
  void redrivesCompressedChunkedAndOversizedDeadLettersOnce() throws Exception {
    getBroker().createTopic("redrive-sizes-retry", 1, "max.message.bytes", "1200000");
    try (TestDeployment deployment =
        new TestDeployment(directory, "redrive-sizes", 1, UNLIMITED_POLICY)) {
      ChildProcess instance = deployment.startInstance("a").awaitReady();
      HttpTestClient http = HttpTestClient.of(instance);
      byte[] compressible = new byte[32 << 20];
      byte[] incompressible = new byte[1_500_000];
      new Random(1).nextBytes(incompressible);
      byte[] chunkedValue = TrafficDriver.toBytes("0123456789".repeat(300_000));
      RawEvent.RawHeader userHeader = new RawEvent.RawHeader("trace", TrafficDriver.toBytes("7"));
      byte[] encodedEvent =
          EventCodec.encode(
              new RawEvent(
                  new RecordOrigin("redrive-sizes", 0, 5, 6, 0),
                  TrafficDriver.toBytes("parted"),
                  chunkedValue,
                  List.of(userHeader)));

      writeDeadLetter("redrive-sizes", "small", "small", "small");
      writeRecord(createPart("lost", "1/2", encodedEvent));
      writeRecord(createPart("parted", "1/2", Arrays.copyOf(encodedEvent, 1000)));
      writeRecord(
          createDeadLetter("redrive-sizes", "zeros", TrafficDriver.toBytes("zeros"), compressible));
      writeRecord(createPart("foreign", "2/2", incompressible));
      writeRecord(
          createPart("parted", "2/2", Arrays.copyOfRange(encodedEvent, 1000, encodedEvent.length)));
      writeRecord(
          createDeadLetter(
              "redrive-sizes", "random", TrafficDriver.toBytes("random"), incompressible));
      writeRecord(createPart("garbled", "1/1", TrafficDriver.toBytes("no event")));

      // The filter excludes any dead letter that the instance writes for the redriven events.
      Map<String, Object> filter = Map.of("reason", "blocked");
      assertThat(runRedrive(http, filter)).containsExactly(3, 1);
      assertThat(runRedrive(http, filter)).containsExactly(0, 0);
      assertThat(instance.getOutput())
          .contains(
              "redrive-sizes-dlt, partition 0, the record at offset 1 is not redriven: its part 2 is missing",
              "offset 7 is not redriven: its parts do not decode to an event");
      List<ConsumerRecord<byte[], byte[]>> redrivenRecords = readRecords("redrive-sizes-retry");
      assertThat(redrivenRecords).hasSize(3);
      assertThat(Arrays.equals(redrivenRecords.get(1).value(), chunkedValue)).isTrue();
      assertThat(Arrays.equals(redrivenRecords.get(2).value(), compressible)).isTrue();
      assertThat(redrivenRecords.get(1).key()).isEqualTo(TrafficDriver.toBytes("parted"));
      assertThat(redrivenRecords.get(1).headers())
          .extracting(Header::key)
          .containsExactlyElementsOf(
              Stream.concat(
                      Stream.of("trace"),
                      Stream.of(redrivenRecords.getFirst().headers().toArray()).map(Header::key))
                  .toList());

      assertThat(instance.terminate()).isZero();
      getBroker().setTopicConfig("redrive-sizes-retry", "max.message.bytes", "2000000");
      assertThat(
              deployment.runCommand(
                  0, "redrive --reason blocked --config " + deployment.configFile))
          .contains("Redrove 1 dead letter");
      assertThat(
              Arrays.equals(readRecords("redrive-sizes-retry").getLast().value(), incompressible))
          .isTrue();
    }
  }
}
