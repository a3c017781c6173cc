package dev.sluice.app.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.internal.event.NewerFormatException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeploymentLogTest {
  private static final String TOPIC_ID = "topic-id";
  private static final String STOPPED = "{\"format\":1,\"stopped\":true,\"handedTo\":[]}";
  private static final String NOT_DRAINING = STOPPED.replace("true", "false");

  private final String validJson;
  private final DeploymentDescriptor validDescriptor;
  private final Map<String, TopicInfo> changelogs;
  private DeploymentLog log = new DeploymentLog("shop");

  DeploymentLogTest() throws IOException {
    validJson =
        Files.readString(Path.of("src/test/resources/formats/deployment-version-1.json")).strip();
    validDescriptor = DeploymentDescriptor.TYPE.decode(validJson.getBytes(UTF_8), "t");
    changelogs =
        validDescriptor.changelogs().entrySet().stream()
            .map(entry ->
                new TopicInfo(entry.getKey(), entry.getValue(), 6, 1, true, new Config(List.of())))
            .collect(Collectors.toMap(TopicInfo::name, topic -> topic));
  }

  private Optional<String> applyRecord(String key, String value, Header... headers) {
    ConsumerRecord<byte[], byte[]> record =
        new ConsumerRecord<>(
            "t",
            0,
            0,
            key == null ? null : key.getBytes(UTF_8),
            value == null ? null : value.getBytes(UTF_8));
    List.of(headers).forEach(record.headers()::add);
    return log.applyRecord(record, TOPIC_ID, () -> changelogs);
  }

  private Optional<String> applyVerifiedRecord(String key, long revision, String value) {
    return applyRecord(
        key, value, ChecksumFixtures.createHeader(TOPIC_ID, revision, key, value.getBytes(UTF_8)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "version":1    | "version":3
          "version":1    | "version":4
          "version":1    | "version":99999999999999999999
          "version":1    | "version":-1
          "partitions":6 | "partitions":0
          "partitions":6 | "partitions":5
          "partitions":6 | "partitions":2147483647
          Jd8s           | AAAA
          shop-limiter-b | other-limiter-b
          orders-retry   | orders retry
          {"orders":"orders-allowed"} | {}
          {"version"     | ["version"
          """)
  void inconsistentRecordDoesNotReplaceUnverifiedRecord(String original, String replacement) {
    assertThat(applyRecord("deployment", validJson)).isEmpty();
    assertThat(applyRecord("deployment", validJson.replace(original, replacement))).isPresent();
    assertThat(log.getValue(DeploymentDescriptor.TYPE)).contains(validDescriptor);
  }

  @Test
  void acceptsUnverifiedDrainStateOnlyWithDescriptor() {
    applyRecord("intake", STOPPED);
    assertThat(log.getValue(DrainState.TYPE)).isEmpty();
    assertThat(log.getEntriesToRewrite()).isEmpty();
    applyRecord("deployment", validJson);
    assertThat(log.getValue(DrainState.TYPE).orElseThrow().stopped()).isTrue();
    assertThat(log.getEntriesToRewrite())
        .extracting(DeploymentLog.Entry::key)
        .containsExactlyInAnyOrder("deployment", "intake");
  }

  @Test
  void ignoresReplayCopyAndTombstoneAndSchedulesRewrite() {
    applyVerifiedRecord("intake", 2, NOT_DRAINING);
    Header otherTopicHeader =
        ChecksumFixtures.createHeader("other-id", 3, "intake", STOPPED.getBytes(UTF_8));
    for (Runnable write :
        List.<Runnable>of(
            () -> assertThat(applyVerifiedRecord("intake", 1, STOPPED)).isPresent(),
            () -> assertThat(applyRecord("intake", STOPPED, otherTopicHeader)).isPresent(),
            () -> assertThat(applyRecord("intake", STOPPED)).isPresent(),
            () -> assertThat(applyRecord("intake", null)).isPresent())) {
      assertThat(log.getEntriesToRewrite()).isEmpty();
      write.run();
      assertThat(log.getValue(DrainState.TYPE)).contains(DrainState.NOT_DRAINING);
      assertThat(log.getEntriesToRewrite())
          .extracting(DeploymentLog.Entry::revision)
          .containsExactly(2L);
      applyVerifiedRecord("intake", 2, NOT_DRAINING);
    }
  }

  @Test
  void rejectsVerifiedRecordOfNewerFormat() {
    applyVerifiedRecord("deployment", 1, validJson.replace("\"version\":1", "\"version\":4"));
    assertThatThrownBy(() -> log.getValue(DeploymentDescriptor.TYPE))
        .isInstanceOf(NewerFormatException.class);
  }

  @Test
  void keepsValuesUntilRecreatedTopicHasVerifiedRecords() {
    applyVerifiedRecord("deployment", 5, validJson);
    applyVerifiedRecord("intake", 5, STOPPED);
    log.onTopicRecreated();
    assertThat(log.getEntriesToRewrite()).hasSize(2);
    applyVerifiedRecord("intake", 1, NOT_DRAINING);
    assertThat(log.getValue(DrainState.TYPE)).contains(DrainState.NOT_DRAINING);
    assertThat(log.getValue(DeploymentDescriptor.TYPE)).contains(validDescriptor);
  }

  @Test
  void mutatedRecordNeverChangesVerifiedValue() {
    applyVerifiedRecord("deployment", 7, validJson);
    String header =
        new String(
            RecordChecksum.createHeader(TOPIC_ID, 7, "deployment", validJson.getBytes(UTF_8)),
            UTF_8);
    AtomicInteger acceptedCount = new AtomicInteger();
    Fuzzer.fuzzText(
        5000,
        List.of("deployment|" + header + "|" + validJson + "|" + "padding ".repeat(40)),
        text -> {
          String[] parts = (text + "|||").split("\\|", -1);
          if (applyRecord(
                  parts[0],
                  parts[2],
                  new RecordHeader(RecordChecksum.HEADER, parts[1].getBytes(UTF_8)))
              .isEmpty()) {
            acceptedCount.incrementAndGet();
          }
          assertThat(log.getValue(DeploymentDescriptor.TYPE)).contains(validDescriptor);
          assertThat(log.getRevision("deployment")).isEqualTo(7);
        });
    assertThat(acceptedCount.get()).isGreaterThan(500);
  }

  @Test
  void mutatedUnverifiedRecordIsIgnoredOrConsistent() {
    AtomicInteger acceptedCount = new AtomicInteger();
    Fuzzer.fuzzText(
        5000,
        List.of(validJson, STOPPED),
        json -> {
          log = new DeploymentLog("shop");
          applyRecord("deployment", validJson);
          boolean isDeployment = applyRecord("deployment", json).isEmpty();
          boolean isIntake = applyRecord("intake", json).isEmpty();
          acceptedCount.addAndGet(isDeployment || isIntake ? 1 : 0);
          DeploymentDescriptor deployment = log.getValue(DeploymentDescriptor.TYPE).orElseThrow();
          assertThat(deployment.partitions()).isEqualTo(6);
          assertThat(deployment.changelogs()).isEqualTo(validDescriptor.changelogs());
          assertThat(DeploymentDescriptor.TYPE.decode(VersionedJsonCodec.encode(deployment), "t"))
              .isEqualTo(deployment);
          assertThat(log.getValue(DrainState.TYPE).orElse(DrainState.NOT_DRAINING).format())
              .isEqualTo(1);
        });
    assertThat(acceptedCount.get()).isGreaterThan(200);
  }
}
