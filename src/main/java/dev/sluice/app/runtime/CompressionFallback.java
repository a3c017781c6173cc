package dev.sluice.app.runtime;

import dev.sluice.app.error.ErrorMessageMapper;
import java.util.Optional;

/**
 * Enables producer compression at the first record that fits its topic only when compressed.
 * Compressing from the start would slow every deployment. A producer's codec is fixed, so the
 * switch restarts Kafka Streams. Thread-safe.
 */
final class CompressionFallback {
  /** Fails the task, so that the record is consumed again after the restart. */
  private static final class RestartRequiredException extends RuntimeException {
    private RestartRequiredException(String codec) {
      super(
          "A record fits its topic only compressed, so Sluice switches to compression.type="
              + codec);
    }
  }

  private volatile Optional<String> codec = Optional.empty();

  /**
   * Returns the reason to restart Kafka Streams with compression if {@link #requireCodec} caused
   * the failure, and otherwise empty.
   */
  static Optional<String> findRestartReason(Throwable failure) {
    return ErrorMessageMapper.listCauses(failure).stream()
        .filter(RestartRequiredException.class::isInstance)
        .findFirst()
        .map(Throwable::getMessage);
  }

  /** Returns the required codec, or empty if no record has needed compression. */
  Optional<String> getCodec() {
    return codec;
  }

  /** Stores {@code requiredCodec}, and throws in order to stop the calling stream thread. */
  void requireCodec(String requiredCodec) {
    codec = Optional.of(requiredCodec);
    throw new RestartRequiredException(requiredCodec);
  }
}
