package dev.sluice.app.schema;

import dev.sluice.internal.text.ControlCharacterFilter;

/** An event's payload cannot be decoded. The error is permanent, so the event is not retried. */
public final class PayloadDecodeException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Creates an exception without a stack trace, because every event of a topic may cause one. */
  public PayloadDecodeException(String message) {
    super(ControlCharacterFilter.sanitizeLine(message), null, false, false);
  }
}
