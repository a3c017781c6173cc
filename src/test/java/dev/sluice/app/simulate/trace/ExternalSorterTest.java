package dev.sluice.app.simulate.trace;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.PropertyRunner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExternalSorterTest {
  @Test
  void sortsRowsStablyByTimestamp() {
    PropertyRunner.checkProperty(
        200,
        random -> {
          List<Long> timestamps = random.nextList(0, 500, () -> random.nextLong(0, 50));
          int bufferBytes = random.nextInt(24, 2400);
          List<List<Long>> expectedRows = new ArrayList<>();
          try (ExternalSorter sorter = new ExternalSorter(2, bufferBytes)) {
            for (long atMs : timestamps) {
              sorter.addRow(new long[] {atMs, expectedRows.size()});
              expectedRows.add(List.of(atMs, (long) expectedRows.size()));
            }
            expectedRows.sort(Comparator.comparing(row -> row.getFirst()));

            for (int pass = 0; pass < 2; pass++) {
              List<List<Long>> actualRows = new ArrayList<>();
              sorter.forEachRow(row -> actualRows.add(List.of(row[0], row[1])));
              assertThat(actualRows).isEqualTo(expectedRows);
            }
          }
        });
  }
}
