package dev.sluice.app.cli;

import dev.sluice.app.cli.format.DisplayFormat;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.PrintWriter;
import java.util.function.LongSupplier;

/** Prints the progress of a simulation at most once per second, and nothing in the first second. */
final class ProgressPrinter implements ProgressListener {
  private static final long PRINT_INTERVAL_NANOS = 1_000_000_000;

  private final PrintWriter err;
  private final LongSupplier nanoClock;
  private long lastPrintNanos;

  ProgressPrinter(PrintWriter err) {
    this(err, System::nanoTime);
  }

  ProgressPrinter(PrintWriter err, LongSupplier nanoClock) {
    this.err = err;
    this.nanoClock = nanoClock;
    lastPrintNanos = nanoClock.getAsLong();
  }

  @Override
  public void onProgress(String stepName, long eventCount, double fraction) {
    if (nanoClock.getAsLong() - lastPrintNanos >= PRINT_INTERVAL_NANOS) {
      lastPrintNanos = nanoClock.getAsLong();
      String percent = Double.isNaN(fraction) ? "" : (int) (100 * Math.min(1, fraction)) + "%, ";
      err.println(
          ControlCharacterFilter.sanitizeLine(stepName)
              + ": "
              + percent
              + DisplayFormat.formatCount(eventCount, "event"));
    }
  }
}
