package dev.sluice.benchmark.harness;

/**
 * Thrown when a subject's output fails verification or the subject stops. The workload's results
 * are discarded.
 */
public final class InvalidRunException extends RuntimeException {
  public InvalidRunException(String message) {
    super(message);
  }
}
