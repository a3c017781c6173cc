package dev.sluice.app.error;

/** A failure that ends the process or command. The message names the cause, without secrets. */
public class SluiceFatalException extends RuntimeException {
  public SluiceFatalException(String message) {
    super(message);
  }
}
