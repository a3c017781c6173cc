package dev.sluice;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;

/** An application that uses only the public API to chain a limit on orders and a limit on items. */
public final class ChainedLimitersApplication {
  public record Order(long id, String customer, int items) {}

  public static final Limit ORDER_LIMIT = Limit.tokenBucket("400/s", 400);
  public static final Limit ITEM_LIMIT =
      Limit.tokenBucket("3000/s", 3000).withCost(Cost.of("items"));

  public static final Serde<Order> ORDER_SERDE =
      Serdes.serdeFrom(
          (_, order) -> (order.id() + " " + order.customer() + " " + order.items()).getBytes(UTF_8),
          (_, bytes) -> {
            String[] fields = new String(bytes, UTF_8).split(" ", 3);
            return new Order(Long.parseLong(fields[0]), fields[1], Integer.parseInt(fields[2]));
          });

  private ChainedLimitersApplication() {}

  static StreamsBuilder buildTopology(String inputTopic, int partitions) {
    StreamsBuilder builder = new StreamsBuilder();
    KStream<String, Order> orders =
        builder.stream(inputTopic, Consumed.with(Serdes.String(), ORDER_SERDE));
    KStream<String, Order> allowedOrders =
        createLimiter(inputTopic + "-count", ORDER_LIMIT, partitions)
            .throttle(builder, orders)
            .allowed();
    createLimiter(inputTopic + "-items", ITEM_LIMIT, partitions)
        .cost("items", (_, order, _) -> order.items())
        .stampWithReleaseTime()
        .throttle(builder, allowedOrders)
        .allowedTo(inputTopic + "-allowed");
    return builder;
  }

  private static Sluice<String, Order> createLimiter(String name, Limit limit, int partitions) {
    return Sluice.named(name, Serdes.String(), ORDER_SERDE)
        .tenant((_, order, _) -> order.customer())
        .policies(Policies.of(Policy.named("default").limits(limit)))
        .partitions(partitions);
  }

  /** The arguments are the bootstrap servers, input topic, partition count and state directory. */
  public static void main(String[] args) {
    Properties settings = Sluice.streamsSettings();
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, args[0]);
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, args[1] + "-app");
    settings.put(StreamsConfig.STATE_DIR_CONFIG, args[3]);
    settings.put(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG, 6000);
    settings.put(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG, 1000);
    new KafkaStreams(buildTopology(args[1], Integer.parseInt(args[2])).build(), settings).start();
  }
}
