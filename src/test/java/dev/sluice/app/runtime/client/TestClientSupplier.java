package dev.sluice.app.runtime.client;

import dev.sluice.app.kafka.BoundedConsumer;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.streams.KafkaClientSupplier;

/** Supplies the clients that no test replaces. */
abstract class TestClientSupplier implements KafkaClientSupplier {
  @Override
  public Consumer<byte[], byte[]> getGlobalConsumer(Map<String, Object> settings) {
    return new BoundedConsumer(settings);
  }

  @Override
  public Admin getAdmin(Map<String, Object> settings) {
    return Admin.create(settings);
  }
}
