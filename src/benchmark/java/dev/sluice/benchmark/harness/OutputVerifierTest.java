package dev.sluice.benchmark.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.benchmark.baseline.TenantLocation;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class OutputVerifierTest {
  private static final int SENT_COUNT = 10;

  private final EventGenerator events = EventGenerator.ofTenantFunction(2, number -> number % 2);
  private final OutputVerifier verifier = new OutputVerifier("baseline", events, false);

  @Test
  void acceptsInterleavedTenantsWithRemainingBacklog() {
    verifyOutput(1, 3, 0, 5, 2);
    verifier.requireNoneSkipped(SENT_COUNT);
    verifier.requireAtMost(5);
    assertThat(verifier.getReceivedCount()).isEqualTo(5);
  }

  @Test
  void rejectsDuplicateEvent() {
    assertThatThrownBy(() -> verifyOutput(0, 0)).hasMessageEndingWith("event 0 was received twice");
  }

  @Test
  void rejectsReorderedEvents() {
    assertThatThrownBy(() -> verifyOutput(2, 0))
        .hasMessageContaining("event 0 was received after a later event");
  }

  @Test
  void rejectsEventThatWasNeverSent() {
    assertThatThrownBy(() -> verifyOutput(SENT_COUNT)).hasMessageEndingWith("was never sent");
  }

  @Test
  void rejectsSkippedEvent() {
    verifyOutput(0, 4);
    assertThatThrownBy(() -> verifier.requireNoneSkipped(SENT_COUNT))
        .hasMessageEndingWith("2 is missing");
  }

  @Test
  void rejectsMoreReleasesThanLimitAllows() {
    verifyOutput(0, 1, 2);
    assertThatThrownBy(() -> verifier.requireAtMost(2)).hasMessageContaining("its limit allows 2");
  }

  @Test
  void rejectsModifiedKeyValueOrHeader() {
    EventGenerator withHeader = events.withTenantLocation(TenantLocation.HEADER);
    List<Consumer<ConsumerRecord<byte[], byte[]>>> changes =
        List.of(
            record -> record.key()[0]++,
            record -> record.value()[150]++,
            record -> record.headers().remove(TenantLocation.FIELD_NAME));
    for (var change : changes) {
      ConsumerRecord<byte[], byte[]> record = createOutputRecord(withHeader, 0);
      change.accept(record);
      assertThatThrownBy(() ->
              new OutputVerifier("baseline", withHeader, false).verifyRecord(record, SENT_COUNT))
          .hasMessageEndingWith("was modified");
    }
  }

  @Test
  void acceptsRetryTopicWithoutEachTenantsFirstEvents() {
    verifyRetryTopic(2, 4, 5, 6, 7, 8, 9);
  }

  @Test
  void rejectsDuplicateRetryRecord() {
    assertThatThrownBy(() -> verifyRetryTopic(2, 4, 4))
        .hasMessageEndingWith("event 4 was received twice");
  }

  @Test
  void rejectsMissingLastRetryRecord() {
    assertThatThrownBy(() -> verifyRetryTopic(2, 4, 5, 6, 7, 8))
        .hasMessageEndingWith("event 9 is missing");
  }

  @Test
  void rejectsMoreNonExcessEventsThanLimitAllows() {
    assertThatThrownBy(() -> verifyRetryTopic(2, 5, 6, 7, 8, 9))
        .hasMessageEndingWith("event 4 is missing");
  }

  private void verifyRetryTopic(int maxNonExcessCount, int... numbers) {
    RetryTopicVerifier retryVerifier = new RetryTopicVerifier("Sluice", events);
    for (int number : numbers) {
      ConsumerRecord<byte[], byte[]> record = createOutputRecord(events, number);
      record.headers().add("sluice-ticket", new byte[0]);
      retryVerifier.verifyRecord(record, SENT_COUNT);
    }
    retryVerifier.requireComplete(SENT_COUNT, maxNonExcessCount);
  }

  private void verifyOutput(int... numbers) {
    Arrays.stream(numbers)
        .forEach(number -> verifier.verifyRecord(createOutputRecord(events, number), SENT_COUNT));
  }

  private static ConsumerRecord<byte[], byte[]> createOutputRecord(
      EventGenerator events, int number) {
    ProducerRecord<byte[], byte[]> inputRecord = events.createRecord("output", number);
    ConsumerRecord<byte[], byte[]> outputRecord =
        new ConsumerRecord<>("output", 0, number, inputRecord.key(), inputRecord.value());
    inputRecord.headers().forEach(outputRecord.headers()::add);
    return outputRecord;
  }
}
