package dev.sluice.app.controlplane;

import com.github.difflib.DiffUtils;
import com.github.difflib.UnifiedDiffUtils;
import com.github.difflib.algorithm.DiffAlgorithmListener;
import com.github.difflib.algorithm.myers.MyersDiff;
import com.github.difflib.patch.Patch;
import java.util.AbstractList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;

/**
 * Computes the hunks of a unified diff between two versions of the policies. A diff that exceeds a
 * bound on time or size is replaced by a one-line summary.
 */
public final class UnifiedDiff {
  private static final int CONTEXT_LINES = 3;

  /** Bounds the time of Myers' algorithm, which is quadratic in the number of changed lines. */
  private static final int MAX_CHANGED_LINES = 2000;

  /**
   * Bounds the characters compared in total, because each changed line is compared with many
   * others.
   */
  private static final long MAX_COMPARED_CHARS = 250_000_000;

  private static final int MAX_DIFF_CHARS = 2_000_000;

  private UnifiedDiff() {}

  public static String computeDiff(String oldText, String newText) {
    List<String> oldLines = new LineList(oldText);
    List<String> newLines = new LineList(newText);
    ComparisonBudget workLimiter = new ComparisonBudget();
    try {
      Patch<String> patch =
          DiffUtils.diff(
              oldLines, newLines, new MyersDiff<>(workLimiter::compareLines), workLimiter);
      List<String> lines =
          UnifiedDiffUtils.generateUnifiedDiff("", "", oldLines, patch, CONTEXT_LINES);
      if (lines.stream().mapToLong(String::length).sum() > MAX_DIFF_CHARS) {
        throw new CancellationException("The diff has over " + MAX_DIFF_CHARS + " characters");
      }
      return String.join("\n", lines.subList(Math.min(2, lines.size()), lines.size()));
    } catch (CancellationException e) {
      return "@@ %s. There were %d lines, and are now %d @@"
          .formatted(e.getMessage(), oldLines.size(), newLines.size());
    }
  }

  /**
   * A view of the lines of a text. It takes 4 bytes per line, where a string would take over 50.
   */
  private static final class LineList extends AbstractList<String> {
    private final String text;
    private final int[] endOffsets;

    LineList(String text) {
      this.text = text;
      boolean isTerminated = text.isEmpty() || text.endsWith("\n");
      endOffsets =
          IntStream.rangeClosed(0, text.length())
              .filter(i -> i < text.length() ? text.charAt(i) == '\n' : !isTerminated)
              .toArray();
    }

    @Override
    public String get(int index) {
      return text.substring(index == 0 ? 0 : endOffsets[index - 1] + 1, endOffsets[index]);
    }

    @Override
    public int size() {
      return endOffsets.length;
    }
  }

  private static final class ComparisonBudget implements DiffAlgorithmListener {
    private long comparedChars;

    boolean compareLines(String first, String second) {
      comparedChars += first.length() + second.length() + 2L;
      if (comparedChars > MAX_COMPARED_CHARS) {
        throw new CancellationException("The diff takes too long to compute");
      }
      return first.equals(second);
    }

    @Override
    public void diffStart() {}

    @Override
    public void diffStep(int changedLineCount, int maxStepCount) {
      if (changedLineCount > MAX_CHANGED_LINES) {
        throw new CancellationException("Over " + MAX_CHANGED_LINES + " lines differ");
      }
    }

    @Override
    public void diffEnd() {}
  }
}
