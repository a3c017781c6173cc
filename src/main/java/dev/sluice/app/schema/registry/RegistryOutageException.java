package dev.sluice.app.schema.registry;

import org.apache.kafka.common.errors.RetriableException;

/** The registry could not provide a schema, so the event must be retried later. */
public final class RegistryOutageException extends RetriableException {
  private static final long serialVersionUID = 1;

  private final int httpStatus;

  /**
   * Creates the exception. {@code httpStatus} is the status of the registry's error response, or 0
   * if there was none.
   */
  RegistryOutageException(String message, int httpStatus) {
    super(message);
    this.httpStatus = httpStatus;
  }

  /** Whether the registry denied access, which a retry does not change. */
  boolean isAccessDenied() {
    return httpStatus == 403;
  }

  /** Whether the registry returned an error status, which may apply to this schema only. */
  boolean hasErrorResponse() {
    return httpStatus != 0;
  }
}
