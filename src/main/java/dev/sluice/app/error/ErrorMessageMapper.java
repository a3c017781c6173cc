package dev.sluice.app.error;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.schema.registry.RegistryOutageException;
import dev.sluice.internal.event.NewerFormatException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.streams.errors.MissingSourceTopicException;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.apache.kafka.streams.errors.StreamsException;
import org.jspecify.annotations.Nullable;

/** Maps a chain of exceptions to one message for the operator, with secrets redacted. */
public final class ErrorMessageMapper {
  /**
   * The maximum number of causes that are examined, which bounds the traversal of a cyclic cause
   * chain.
   */
  private static final int MAX_CAUSE_COUNT = 20;

  private ErrorMessageMapper() {}

  public static SluiceFatalException toFatalException(Throwable failure, Configuration config) {
    return new SluiceFatalException(
        config.kafka().redactSecrets(describeCauses(listCauses(failure), config)));
  }

  public static Optional<RegistryOutageException> findRegistryOutage(Throwable failure) {
    return listCauses(failure).stream()
        .filter(RegistryOutageException.class::isInstance)
        .map(RegistryOutageException.class::cast)
        .findFirst();
  }

  public static List<Throwable> listCauses(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(MAX_CAUSE_COUNT)
        .toList();
  }

  private static String describeCauses(List<Throwable> causes, Configuration config) {
    return causes.stream()
        .map(cause -> describeKnownCause(cause, config))
        .filter(Objects::nonNull)
        .findFirst()
        .orElseGet(() -> joinInnermostMessages(causes));
  }

  /**
   * Returns a message with advice for a known kind of failure, or null for any other {@code cause}.
   */
  private static @Nullable String describeKnownCause(Throwable cause, Configuration config) {
    String cluster = "Kafka at " + config.kafka().bootstrapServers();
    String message = Objects.toString(cause.getMessage(), "");
    return switch (cause) {
      case NewerFormatException _ -> message;
      // The JDK has no exception type for ENOSPC, so only the operating system's text identifies
      // it.
      case Throwable _ when message.contains("No space left on device") ->
          "the disk of state directory %s is full. No data is lost: free disk space, and restart"
              .formatted(config.stateDir());
      case SslAuthenticationException _ ->
          "the TLS handshake with " + cluster + " failed: " + getRootMessage(cause);
      case AuthenticationException _ -> cluster + " rejected the credentials: " + message;
      case AuthorizationException _ ->
          cluster + " denied access: " + message + " Check the ACLs of Sluice's user";
      case MissingSourceTopicException _ ->
          "a topic that Sluice reads has been deleted. " + message;
      case TimeoutException _ ->
          "%s does not respond (%s). Check that it is running, and check bootstrap.servers and security.protocol"
              .formatted(cluster, message.replaceFirst("\\.? Call: .*|\\.$", ""));
      case ClientCreationException _ ->
          "cannot set up a client for "
              + cluster
              + ": "
              + joinInnermostMessages(listCauses(requireNonNull(cause.getCause())));
      // Streams gives a locked or uncreatable state directory no specific exception type, cause or
      // code, so the message text must identify it.
      case ProcessorStateException _
          when message.contains("doesn't exist and couldn't be created") ->
          "cannot create state directory %s. Check its permissions, or choose another with --state-dir"
              .formatted(config.stateDir());
      case StreamsException _ when message.startsWith("Unable to initialize state") ->
          "another instance is using state directory %s. Give each instance its own with --state-dir"
              .formatted(config.stateDir());
      default -> null;
    };
  }

  private static String getRootMessage(Throwable failure) {
    Throwable rootCause = listCauses(failure).getLast();
    return Objects.toString(rootCause.getMessage(), rootCause.getClass().getSimpleName());
  }

  /** Joins the messages of the two innermost causes, which state the operation and the reason. */
  private static String joinInnermostMessages(List<Throwable> causes) {
    return causes.stream()
        .skip(Math.max(0, causes.size() - 2))
        .filter(cause ->
            cause.getCause() == null || !cause.getCause().toString().equals(cause.getMessage()))
        .map(cause ->
            cause instanceof KafkaException
                    || cause instanceof SluiceFatalException
                    || cause instanceof IllegalStateException
                    || cause instanceof IllegalArgumentException
                ? cause.getMessage()
                : cause.toString())
        .filter(Objects::nonNull)
        .distinct()
        .collect(joining(": "));
  }
}
