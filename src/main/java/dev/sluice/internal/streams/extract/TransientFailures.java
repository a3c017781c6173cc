package dev.sluice.internal.streams.extract;

import java.io.InterruptedIOException;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.UnresolvedAddressException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RetriableException;

/** Distinguishes an outage behind a user's function or serde from an event that it cannot read. */
final class TransientFailures {
  /**
   * The exception types that indicate an outage. {@code IOException} itself is excluded, because
   * parsers throw it for malformed input.
   */
  private static final List<Class<? extends Throwable>> TRANSIENT_TYPES =
      List.of(
          RetriableException.class,
          AuthenticationException.class,
          AuthorizationException.class,
          SocketException.class,
          UnknownHostException.class,
          UnresolvedAddressException.class,
          ClosedChannelException.class,
          SSLException.class,
          InterruptedIOException.class,
          InterruptedException.class,
          TimeoutException.class);

  /**
   * The package of the JDK's HTTP client exceptions. It is matched by name, so that the library
   * does not need the module {@code java.net.http}.
   */
  private static final String HTTP_CLIENT_PACKAGE = "java.net.http";

  /** The maximum number of causes that are examined, because a chain of causes can be cyclic. */
  private static final int MAX_CAUSE_DEPTH = 20;

  private TransientFailures() {}

  /**
   * Returns whether the failure indicates an outage. It examines every cause, because serdes wrap
   * an outage in a {@code SerializationException}.
   */
  static boolean isTransient(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSE_DEPTH)
        .anyMatch(cause ->
            cause.getClass().getPackageName().equals(HTTP_CLIENT_PACKAGE)
                || TRANSIENT_TYPES.stream().anyMatch(type -> type.isInstance(cause)));
  }
}
