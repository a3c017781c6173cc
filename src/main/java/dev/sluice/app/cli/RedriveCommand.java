package dev.sluice.app.cli;

import dev.sluice.app.api.ApiRequest;
import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.deadletter.RedriveService;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "redrive",
    description = "Reprocess dead letters exactly once. Each is appended to its tenant's queue.")
final class RedriveCommand implements Runnable {
  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      description = "Only the dead letters of this tenant.")
  private @Nullable String tenant;

  @Option(
      names = "--reason",
      paramLabel = "REASON",
      description = "Only the dead letters with this sluice-reason, such as expired or purged.")
  private @Nullable String reason;

  @Option(
      names = "--dry-run",
      description = "Count the matching dead letters, without redriving them.")
  private boolean dryRun;

  @Mixin private ApiConnection connection = new ApiConnection();

  /** The totals of all steps. The component names are the field names of {@code --json}. */
  record RedriveTotals(long sent, long tooLarge, boolean dryRun) {}

  @Override
  public void run() {
    try (ApiConnection _ = connection) {
      long sentCount = 0;
      long tooLargeCount = 0;
      long readCount = 0;
      RedriveService.PartitionOffsetCursor cursor = null;
      RedriveService.StepResult step;
      do {
        step =
            connection
                .sendRequest(
                    new ApiRequest.RedriveDeadLetters(
                        tenant, reason, dryRun, cursor, ApiConnection.getUserName()))
                .body();
        cursor = step.cursor();
        sentCount += step.sent();
        tooLargeCount += step.tooLarge();
        readCount += step.read();
        printProgress(readCount, readCount + step.remaining(), sentCount);
      } while (step.remaining() > 0);
      RedriveTotals totals = new RedriveTotals(sentCount, tooLargeCount, dryRun);
      connection.printResult(totals, () -> formatSummary(totals));
    }
  }

  private void printProgress(long readCount, long totalCount, long sentCount) {
    connection
        .getErrorWriter()
        .printf(
            "%d%% of the dead-letter topic read, %s %s%n",
            totalCount == 0 ? 100 : 100 * readCount / totalCount,
            DisplayFormat.formatCount(sentCount),
            dryRun ? "found" : "redriven")
        .flush();
  }

  private static List<String> formatSummary(RedriveTotals totals) {
    String message =
        totals.sent() == 0
            ? "No matching dead letter remains to redrive."
            : (totals.dryRun() ? "Would redrive %s." : "Redrove %s.")
                .formatted(DisplayFormat.formatCount(totals.sent(), "dead letter"));
    return totals.tooLarge() == 0
        ? List.of(message)
        : List.of(
            message,
            "Too large for the retry topic: %s. Raise its max.message.bytes, and redrive again."
                .formatted(DisplayFormat.formatCount(totals.tooLarge())));
  }
}
