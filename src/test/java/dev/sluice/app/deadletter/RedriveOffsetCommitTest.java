package dev.sluice.app.deadletter;

import static dev.sluice.app.controlplane.PolicyRecordSamples.fuzzRecords;
import static dev.sluice.app.controlplane.PolicyRecordSamples.readFrozenValues;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

/**
 * Pins the stored keys and values. A key holds a hash of the JSON of the filter and the size limit,
 * so it also depends on their field names.
 */
class RedriveOffsetCommitTest {
  private static final RedriveOffsetCommit.DeadLetterFilter FILTER =
      new RedriveOffsetCommit.DeadLetterFilter(List.of("acme"), "expired");

  @Test
  void format1KeyAndValueAreUnchanged() {
    RedriveOffsetCommit offsetCommit = new RedriveOffsetCommit("id", FILTER, null, Map.of(0, 12L));
    assertThat(offsetCommit.getKey()).isEqualTo("redrive/id/df395979-e7b1-31de-8975-669c07788aba");
    assertThat(offsetCommit.encodeValue())
        .asString(UTF_8)
        .isEqualTo(
            """
            {"format":1,"topicId":"id","filter":{"tenant":["acme"],"reason":"expired"},\
            "offsets":{"0":12}}\
            """);
  }

  @Test
  void format2KeyAndValueAreUnchanged() {
    RedriveOffsetCommit offsetCommit =
        new RedriveOffsetCommit(
            "id", FILTER, new RecordSizeLimit(1000, "zstd", 2000), Map.of(0, 12L, 1, 3L));
    assertThat(offsetCommit.getKey()).isEqualTo("redrive/id/dafa2e11-8b79-3248-8800-5c3587c34812");
    assertThat(offsetCommit.encodeValue())
        .asString(UTF_8)
        .isEqualTo(
            """
            {"format":2,"topicId":"id","filter":{"tenant":["acme"],"reason":"expired"},\
            "sizeLimit":{"maxBytes":1000,"compression":"zstd","maxDecompressedBytes":2000},\
            "offsets":{"0":12,"1":3}}\
            """);
  }

  @Test
  void readsEveryFieldOfTheFrozenSamples() throws IOException {
    byte[] format1Value = readFrozenValues(1).get(2);
    assertThat(RedriveOffsetCommit.decodeValue(format1Value).encodeValue()).isEqualTo(format1Value);

    byte[] format2Value = readFrozenValues(2).get(1);
    RedriveOffsetCommit offsetCommit = RedriveOffsetCommit.decodeValue(format2Value);
    assertThat(offsetCommit.encodeValue()).isEqualTo(format2Value);
    assertThat(offsetCommit)
        .isEqualTo(
            new RedriveOffsetCommit(
                "id",
                RedriveOffsets.createFilter(Tenant.of("\\x00"), "expired"),
                new RecordSizeLimit(1_114_124, "producer", Integer.MAX_VALUE),
                Map.of(0, 12L)));
  }

  @Test
  void ignoresOffsetCommitsBeyondTheEndOffset() throws IOException {
    RecordSizeLimit sizeLimit = new RecordSizeLimit(1000, "producer", 1000);
    fuzzRecords(
        "redrive/",
        value -> {
          RedriveOffsetTopic topic = new RedriveOffsetTopic("policies", "id");
          topic.readRecord(
              new ConsumerRecord<>("policies", 0, 0, "redrive/a".getBytes(UTF_8), value));
          Map<String, RedriveOffsetCommit> offsetCommits =
              topic.collectOffsetCommits("id", List.of(100L), _ -> {});
          for (RedriveOffsetCommit offsetCommit : offsetCommits.values()) {
            assertThat(RedriveOffsetCommit.decodeValue(offsetCommit.encodeValue()))
                .isEqualTo(offsetCommit);
            assertThat(
                    new RedriveOffsets("id", offsetCommits.values())
                        .findStartOffset(offsetCommit.filter(), sizeLimit, 0))
                .isBetween(0L, 100L);
          }
          return !offsetCommits.isEmpty();
        });
  }
}
