package dev.sluice.app.simulate.trace;

/**
 * Receives the progress of a long-running step. Calls are frequent, so an implementation must
 * throttle its output.
 */
public interface ProgressListener {

  /** Reports progress. {@code fraction} is between 0 and 1, or NaN if the total is unknown. */
  void onProgress(String stepName, long eventCount, double fraction);
}
