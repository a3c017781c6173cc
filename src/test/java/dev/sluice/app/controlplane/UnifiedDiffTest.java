package dev.sluice.app.controlplane;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class UnifiedDiffTest {
  @Test
  void splitsLinesWithOrWithoutAFinalLineBreak() {
    assertThat(UnifiedDiff.computeDiff("a\n\nb\n", "a\n\nb")).isEmpty();
    assertThat(UnifiedDiff.computeDiff("a\n\nb\n", "a\n\nc"))
        .isEqualTo("@@ -1,3 +1,3 @@\n a\n \n-b\n+c");
  }

  @Test
  void showsChangesAtBothEndsOfTheLargestPolicies() {
    String lines =
        IntStream.range(0, 400_000).mapToObj(i -> "      - t" + i + "\n").collect(joining());
    assertThat(UnifiedDiff.computeDiff("a\n" + lines + "b\n", "c\n" + lines + "d\n"))
        .contains("-a\n+c", "-b\n+d");
  }

  @Test
  void summarizesADiffThatIsTooSlowOrTooLarge() {
    String longLines = ("a".repeat(2000) + "\n").repeat(900);
    assertThat(UnifiedDiff.computeDiff(longLines, longLines.replace('a', 'b')))
        .contains("takes too long");
    assertThat(UnifiedDiff.computeDiff("a\n", ("b".repeat(2000) + "\n").repeat(1500)))
        .contains("has over 2000000 characters");
  }

  @Test
  void summarizesDiffWithTooManyChangedLines() {
    String oldText = IntStream.range(0, 50_000).mapToObj(i -> "a" + i + "\n").collect(joining());
    assertThat(UnifiedDiff.computeDiff(oldText, oldText.replace("a25000\n", "b\n")))
        .contains("@@ -24998,7 +24998,7 @@", "\n-a25000\n+b\n");
    assertThat(UnifiedDiff.computeDiff(oldText, oldText.replace('a', 'b')))
        .contains("Over 2000 lines differ");
    assertThat(UnifiedDiff.computeDiff(oldText, oldText)).isEmpty();
  }
}
