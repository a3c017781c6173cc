package dev.sluice.app.loss;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataLossTest {
  @ParameterizedTest
  @CsvSource({
    "id, 100, 500,",
    "id, 200, 300,",
    "id, 50, 500, 450",
    "id, 100, 700, 600",
    "id, 500, 510, 410",
    "id, 900, 910, 410",
    "new-id, 100, 500, 800"
  })
  void addsOnlyOffsetsOutsideStoredRange(
      String topicId, long fromOffset, long toOffset, Long expectedTotal) {
    DataLoss stored = DataLoss.create("t", "id", 100, 500, "");
    DataLoss detected = DataLoss.create("t", topicId, fromOffset, toOffset, "");
    assertThat(detected.mergeInto(stored).map(DataLoss::totalCount).orElse(null))
        .isEqualTo(expectedTotal);
    assertThat(detected.mergeInto(detected.mergeInto(stored).orElse(stored))).isEmpty();
  }
}
