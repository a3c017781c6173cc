package dev.sluice.app.cli.format;

import static dev.sluice.app.cli.format.DisplayFormat.formatTable;
import static dev.sluice.app.cli.format.DisplayFormat.formatTimestamp;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.app.api.ApiReply;
import dev.sluice.app.controlplane.PolicyEditor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Formats the output of the {@code sluice policies} subcommands. */
public final class PolicyVersionFormatter {
  private PolicyVersionFormatter() {}

  /** Returns the version as YAML that {@code sluice policies apply} accepts. */
  public static List<String> formatVersion(ApiReply.PolicyVersionView view) {
    ApiReply.PolicyVersionSummary summary = view.summary();
    return Stream.concat(
            Stream.of(
                "# " + formatTimestamp(summary.timeMs()) + ", by " + summary.by(),
                "version: " + summary.version()),
            view.yaml().lines())
        .toList();
  }

  public static List<String> formatDiff(ApiReply.PolicyVersionView view) {
    return requireNonNullElse(view.diff(), "The history has no earlier version.").lines().toList();
  }

  public static List<String> formatHistory(ApiReply.PolicyVersionHistory history) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("VERSION", "TIME", "BY", "NOTE"));
    for (ApiReply.PolicyVersionSummary summary : history.versions()) {
      rows.add(
          List.of(
              summary.version() + (summary.version() == history.inForce() ? " (active)" : ""),
              formatTimestamp(summary.timeMs()),
              summary.by(),
              summary.note()));
    }
    return formatTable(rows);
  }

  public static List<String> formatEditResult(PolicyEditor.EditResult result) {
    String message =
        result.applied()
            ? "Version %s is active."
            : result.diff().isEmpty()
                ? "No changes. Version %s stays active."
                : "This was a dry run. Version %s stays active.";
    return Stream.concat(result.diff().lines(), Stream.of(message.formatted(result.version())))
        .toList();
  }
}
