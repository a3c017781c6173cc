package dev.sluice.app.kafka;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** A consumer whose polls are bounded in decompressed bytes by a {@link PollBudgetDeserializer}. */
public class BoundedConsumer extends KafkaConsumer<byte[], byte[]> {
  private final PollBudgetDeserializer pollBudget;

  public BoundedConsumer(Map<String, Object> settings) {
    PollBudgetDeserializer deserializer = new PollBudgetDeserializer();
    super(settings, deserializer, deserializer);
    pollBudget = deserializer;
  }

  @Override
  public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
    try {
      return super.poll(timeout);
    } finally {
      pollBudget.resetBudget();
    }
  }
}
