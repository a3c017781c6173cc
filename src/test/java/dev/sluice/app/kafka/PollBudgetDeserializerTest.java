package dev.sluice.app.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PollBudgetDeserializerTest {
  private static final int MEBIBYTE = 1 << 20;
  private static final int OVER_BUDGET_BYTES = 17 * MEBIBYTE;

  private final PollBudgetDeserializer deserializer = new PollBudgetDeserializer();

  /** Deserializes one record as the consumer does: the key, and then the value if there is one. */
  private void deserializeRecord(int headerBytes, int... keyAndValueBytes) {
    Headers headers = new RecordHeaders().add("header", new byte[headerBytes]);
    for (int byteCount : keyAndValueBytes) {
      assertThat(deserializer.deserialize("t", headers, ByteBuffer.allocate(byteCount)))
          .hasSize(byteCount);
    }
  }

  @Test
  void acceptsFirstRecordOfAnySizeInEachPoll() {
    deserializeRecord(OVER_BUDGET_BYTES, OVER_BUDGET_BYTES, OVER_BUDGET_BYTES);
    deserializer.resetBudget();
    deserializeRecord(0, 1, OVER_BUDGET_BYTES);
  }

  @ParameterizedTest
  @CsvSource({"17, 0, 0", "0, 17, 0", "0, 0, 17"})
  void endsPollBeforeRecordThatExceedsBudget(int headerMib, int keyMib, int valueMib) {
    deserializeRecord(0, 1, 1);

    assertThatThrownBy(
            () -> deserializeRecord(headerMib * MEBIBYTE, keyMib * MEBIBYTE, valueMib * MEBIBYTE))
        .isInstanceOf(SerializationException.class);
  }

  @Test
  void countsHeadersOfTombstone() {
    deserializeRecord(OVER_BUDGET_BYTES, 1);

    assertThatThrownBy(() -> deserializeRecord(0, 1)).isInstanceOf(SerializationException.class);
  }

  @Test
  void countsHeadersOncePerRecord() {
    int budgetBytes = (int) PollBudgetDeserializer.BUDGET_BYTES;
    int emptyHeaderBytes = PollBudgetDeserializer.HEADER_OVERHEAD_BYTES + "header".length();
    deserializeRecord(budgetBytes - 4 - 2 * emptyHeaderBytes, 1, 1);
    deserializeRecord(0, 1, 1);

    assertThatThrownBy(() -> deserializeRecord(0, 1)).isInstanceOf(SerializationException.class);
  }
}
