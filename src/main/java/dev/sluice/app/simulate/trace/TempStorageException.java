package dev.sluice.app.simulate.trace;

import dev.sluice.app.error.SluiceFatalException;

/** An I/O failure in {@code java.io.tmpdir}, which stores the sorted trace and spilled backlogs. */
public final class TempStorageException extends SluiceFatalException {
  public TempStorageException(Exception cause) {
    super(
        "cannot store temporary files in %s (%s). Select another directory with JAVA_OPTS=-Djava.io.tmpdir=DIR"
            .formatted(System.getProperty("java.io.tmpdir"), cause));
  }
}
