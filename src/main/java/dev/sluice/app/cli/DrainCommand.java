package dev.sluice.app.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.drain.DrainBlocker;
import dev.sluice.app.drain.DrainCoordinator;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "drain",
    description = {
      "Stop consuming the input, and wait until every backlog is empty.",
      "With --handover, a consumer of the output then continues on the input, with no gap or duplicate."
    })
final class DrainCommand implements Runnable {

  /** The settings that identify a deployment. */
  static final Set<SettingFlag> SETTING_FLAGS =
      Set.of(SettingFlag.BOOTSTRAP_SERVER, SettingFlag.INPUT, SettingFlag.NAME);

  /** The interval at which an unchanged progress line is printed again. */
  private static final long REPEAT_INTERVAL_MS = 30_000;

  @Spec private @Nullable CommandSpec spec;
  @Mixin private ConfigOptions configOptions = new ConfigOptions();

  @Option(
      names = "--handover",
      paramLabel = "GROUP",
      description =
          "Wait for this consumer group to finish the output and stop, and set its offsets on the input. May be repeated.")
  private List<String> handoverGroups = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "Fail after this duration, such as 10min. Input consumption stays stopped.")
  private long timeoutMs = Long.MAX_VALUE;

  @Option(
      names = "--cancel",
      description =
          "Resume consuming the input. After a handover, resume from the consumer's committed offsets.")
  private boolean cancel;

  private final long startNanos = System.nanoTime();
  private DrainBlocker lastBlocker = new DrainBlocker("", 0);
  private long lastPrintMs;

  /**
   * The number of pending events when that number last increased. The drain rate is measured from
   * that moment.
   */
  private long peakEventCount;

  private long peakMs;

  @Override
  public void run() {
    Logging.configureLevels("warn", "off");
    if (cancel && !handoverGroups.isEmpty()) {
      throw new ConfigurationException("Specify --cancel or --handover, not both");
    }

    Configuration config =
        configOptions.createLoader().loadWithoutPolicies(configOptions.getFile());
    if (cancel) {
      printLine(
          DrainCoordinator.cancelDrain(config)
              ? "Cancelled. "
                  + config.name()
                  + " resumes consuming its input within seconds, or at its next start."
              : config.name() + " was not being drained.");
    } else if (!DrainCoordinator.runDrain(
        config, handoverGroups, blocker -> printProgress(blocker) < timeoutMs)) {
      throw new SluiceFatalException(
          "the drain timed out: %s. Input consumption stays stopped. Run the command again, or with --cancel"
              .formatted(ControlCharacterFilter.sanitizeLine(lastBlocker.description())));
    } else if (handoverGroups.isEmpty()) {
      printLine("Drained. Input consumption stays stopped until `sluice drain --cancel`.");
    } else {
      printLine(
          "Handed over. Start %s on the input, and stop Sluice."
              .formatted(String.join(", ", handoverGroups)));
    }
  }

  /** Prints a progress line if one is due, and returns the elapsed time in milliseconds. */
  private long printProgress(DrainBlocker blocker) {
    long nowMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
    PrintWriter err = requireNonNull(spec).commandLine().getErr();
    if (lastBlocker.description().isEmpty()) {
      err.println(
          "Stopping input consumption. If you interrupt this command, it stays stopped until `sluice drain --cancel`.");
    }
    if (blocker.eventCount() > lastBlocker.eventCount()) {
      peakEventCount = blocker.eventCount();
      peakMs = nowMs;
    }
    boolean hasChanged = !blocker.equals(lastBlocker);
    if (hasChanged || nowMs - lastPrintMs >= REPEAT_INTERVAL_MS) {
      String suffix = describeRemainingTime(blocker.eventCount(), hasChanged, nowMs);
      err.println(
          ControlCharacterFilter.sanitizeLine("Waiting: " + blocker.description() + suffix));
      lastPrintMs = nowMs;
    }
    lastBlocker = blocker;
    return nowMs;
  }

  private String describeRemainingTime(long pendingCount, boolean hasChanged, long nowMs) {
    if (pendingCount == 0) {
      return "";
    }
    if (!hasChanged) {
      return ". No progress: `sluice tenants list` shows why each tenant is held";
    }
    long drainedCount = peakEventCount - pendingCount;
    return drainedCount > 0
        ? ", about %s remaining"
            .formatted(DisplayFormat.formatDuration(pendingCount * (nowMs - peakMs) / drainedCount))
        : "";
  }

  private void printLine(String line) {
    requireNonNull(spec).commandLine().getOut().println(ControlCharacterFilter.sanitizeLine(line));
  }
}
