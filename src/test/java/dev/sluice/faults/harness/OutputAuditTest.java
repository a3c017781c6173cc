package dev.sluice.faults.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Checks that {@link OutputAudit} detects each kind of violation. */
class OutputAuditTest {
  private static final long START_MS = 1_000_000;
  private static final int QUIET_TENANT = TenantProfile.TENANT_COUNT - 1;

  private final OutputAudit audit = new OutputAudit(TenantProfile.EVERY_ALGORITHM);
  private final int[][] sentCounts =
      new int[TenantProfile.TENANT_COUNT][OutputAudit.MAX_PARTITIONS];

  @BeforeEach
  void setInitialRate() {
    audit.recordFloodRate(1000, 0);
  }

  private static ConsumerRecord<byte[], byte[]> createRecord(
      int tenant, int number, int partition, long atMs) {
    ProducerRecord<byte[], byte[]> sentRecord =
        new LoadEvent(tenant, 0, number, START_MS, 100).toRecord("t");
    return new ConsumerRecord<>(
        "t",
        partition,
        0,
        atMs,
        TimestampType.CREATE_TIME,
        0,
        0,
        sentRecord.key(),
        sentRecord.value(),
        sentRecord.headers(),
        Optional.empty());
  }

  private void releaseEvents(int tenant, long atMs, int... numbers) {
    for (int number : numbers) {
      sentCounts[tenant][0] = Math.max(sentCounts[tenant][0], number + 1);
      audit.recordRelease(createRecord(tenant, number, 0, atMs), atMs);
    }
  }

  private String getAuditResult() {
    return audit.findViolations(sentCounts).stream().findFirst().orElse("passed");
  }

  @ParameterizedTest
  @CsvSource({"0 1 2, passed", "0 1 1 2, {duplicate=1}", "0 2 1, {reordered=1}", "0 2, {lost=1}"})
  void detectsDuplicateReorderedAndLostEvents(String numbers, String expectedResult) {
    releaseEvents(
        QUIET_TENANT,
        START_MS,
        Stream.of(numbers.split(" ")).mapToInt(Integer::parseInt).toArray());
    assertThat(getAuditResult()).isEqualTo(expectedResult);
  }

  @Test
  void detectsWrongContentPartitionAndTimestamp() {
    sentCounts[QUIET_TENANT][0] = 3;
    ConsumerRecord<byte[], byte[]> modifiedRecord = createRecord(QUIET_TENANT, 0, 0, START_MS);
    modifiedRecord.value()[99]++;
    audit.recordRelease(modifiedRecord, START_MS);
    audit.recordRelease(createRecord(QUIET_TENANT, 1, 1, START_MS), START_MS);
    audit.recordRelease(createRecord(QUIET_TENANT, 2, 0, START_MS + 1), START_MS);

    assertThat(getAuditResult()).isEqualTo("{invalid timestamp=1, modified=1, reordered=1}");
  }

  @ParameterizedTest
  @CsvSource({
    "1000, 1050, passed",
    "1000, 1051, {over limit=1}",
    "600, 630, passed",
    "600, 631, {over limit=1}"
  })
  void detectsReleasesAboveActiveLimit(int rate, int burstSize, String expectedResult) {
    audit.recordFloodRate(rate, START_MS - 1);
    releaseEvents(0, START_MS, IntStream.range(0, burstSize).toArray());
    assertThat(getAuditResult()).isEqualTo(expectedResult);
  }
}
