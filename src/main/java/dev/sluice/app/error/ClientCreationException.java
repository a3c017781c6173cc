package dev.sluice.app.error;

import org.apache.kafka.common.KafkaException;

/**
 * A Kafka client could not be constructed, for example because no bootstrap server resolves. Kafka
 * reports this with a plain {@link KafkaException}, which this type replaces.
 */
public final class ClientCreationException extends KafkaException {
  public ClientCreationException(KafkaException failure) {
    super(failure.getMessage(), failure.getCause() == null ? failure : failure.getCause());
  }
}
