package dev.sluice.app.controlplane;

/** A request that was not executed. The message is for the operator, and states the cause. */
public final class RequestRejectedException extends RuntimeException {
  public enum Kind {
    /** The request is invalid in any state. */
    INVALID,
    NOT_FOUND,
    /** The request conflicts with the current state. */
    CONFLICT,
    /** Kafka or an instance did not respond. */
    UNAVAILABLE
  }

  private final Kind kind;

  public RequestRejectedException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  public static RequestRejectedException invalid(String message) {
    return new RequestRejectedException(Kind.INVALID, message);
  }

  public static RequestRejectedException notFound(String message) {
    return new RequestRejectedException(Kind.NOT_FOUND, message);
  }

  public static RequestRejectedException conflict(String message) {
    return new RequestRejectedException(Kind.CONFLICT, message);
  }

  public static RequestRejectedException unavailable(String message) {
    return new RequestRejectedException(Kind.UNAVAILABLE, message);
  }

  public Kind getKind() {
    return kind;
  }
}
