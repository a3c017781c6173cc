package dev.sluice.app.deployment;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.app.kafka.VersionedJsonCodec;
import java.util.function.Consumer;

/**
 * A key of the deployment topic, and the type of the JSON document that is stored under it.
 *
 * @param codec names the document's version field and the newest readable version
 * @param migration converts a document of an older format in place to the newest format
 */
public record DeploymentRecordType<T>(
    String key, VersionedJsonCodec codec, Class<T> valueClass, Consumer<ObjectNode> migration) {
  /** Creates the type of a document whose version is in the field {@code format}. */
  public static <T> DeploymentRecordType<T> of(String key, int newestFormat, Class<T> valueClass) {
    return new DeploymentRecordType<>(
        key, new VersionedJsonCodec("format", newestFormat), valueClass, _ -> {});
  }

  /** Returns the same document type under the key {@code key/suffix}. */
  public DeploymentRecordType<T> withKeySuffix(String suffix) {
    return new DeploymentRecordType<>(key + "/" + suffix, codec, valueClass, migration);
  }

  /** Decodes a value that was read from {@code topic}. See {@link VersionedJsonCodec#decode}. */
  public T decode(byte[] value, String topic) {
    return codec.decode(value, valueClass, "topic " + topic, migration);
  }
}
