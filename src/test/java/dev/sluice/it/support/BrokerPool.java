package dev.sluice.it.support;

import dev.sluice.app.embedded.EmbeddedKafka;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.kafka.KafkaContainer;

/**
 * Leases a real broker to each running {@link IntegrationTest} class, and deletes the broker's
 * topics after the class. Brokers start on demand, are reused, and stop with this JVM.
 *
 * <p>Concurrent classes do not share a broker, because a starting instance reads every deployment
 * topic in its cluster. Topics of earlier classes would slow down each start, and deleting them
 * would race with the starts of the other class. Consumer groups are not deleted, so deployment
 * names must be unique across all classes.
 */
public final class BrokerPool implements BeforeAllCallback, AfterAllCallback {
  private static final Deque<KafkaTestClient> IDLE_BROKERS = new ConcurrentLinkedDeque<>();
  private static final ThreadLocal<Lease> CURRENT_LEASE = new ThreadLocal<>();

  private static final class Lease {
    /** Null until the class first calls {@link #getBroker}. */
    KafkaTestClient broker;
  }

  /** Returns the current test class's broker. Must be called on the thread that runs the test. */
  public static KafkaTestClient getBroker() {
    Lease lease = CURRENT_LEASE.get();
    if (lease == null) {
      throw new IllegalStateException(
          "thread %s does not run an @IntegrationTest class"
              .formatted(Thread.currentThread().getName()));
    }
    if (lease.broker == null) {
      KafkaTestClient idleBroker = IDLE_BROKERS.pollFirst();
      lease.broker = idleBroker != null ? idleBroker : new KafkaTestClient(startBroker());
    }
    return lease.broker;
  }

  /** Starts a container if Docker is available, and otherwise a child JVM. Returns its address. */
  private static String startBroker() {
    if (DockerClientFactory.instance().isDockerAvailable()) {
      KafkaContainer container = new KafkaContainer("apache/kafka:4.4.0");
      container.start();
      return container.getBootstrapServers();
    }
    EmbeddedKafka kafka = EmbeddedKafka.start(0, Map.of());
    Runtime.getRuntime().addShutdownHook(new Thread(kafka::close));
    return kafka.getBootstrapServers();
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    CURRENT_LEASE.set(new Lease());
  }

  @Override
  public void afterAll(ExtensionContext context) {
    Lease lease = CURRENT_LEASE.get();
    CURRENT_LEASE.remove();
    if (lease != null && lease.broker != null) {
      lease.broker.deleteAllTopics();
      IDLE_BROKERS.addFirst(lease.broker);
    }
  }
}
