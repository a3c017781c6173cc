package dev.sluice.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.demo.RateLimitedConsumer;
import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.LoadEvent;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.Waits;
import dev.sluice.limit.Limit;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Scenarios that crash instances while a cap, a circuit breaker or send-backs are in use. */
final class DownstreamFaults {
  private static final int CAP_PER_SECOND = 7000;
  private static final int MAX_LAG = 20_000;
  private static final int SEND_BACK_ONE_IN = 20_000;

  private DownstreamFaults() {}

  /**
   * Crashes and suspends instances while the quiet tenants use 4,000/s of the cap and the flooding
   * tenants share the rest.
   */
  static void crashUnderSharedCap(FaultRun run, SuiteOptions options) throws IOException {
    startWithCap(run, "", InstanceFaults.INSTANCE_COUNT);
    InstanceFaults.injectRandomFaults(run, options, options.scaleCount(32));
    run.waitUntil(
        "all instances to be ready",
        () ->
            run.instances.getInstanceIds().stream()
                .allMatch(instanceId ->
                    run.instances.getProcess(instanceId).getHealthStatus("ready") == 200));
    Waits.sleepMs(3000);
    long releaseCountBefore = run.audit.getReleaseCount();
    Waits.sleepMs(10_000);
    run.addNote(
        "%d%% of the cap was in use after the last fault"
            .formatted(10 * (run.audit.getReleaseCount() - releaseCountBefore) / CAP_PER_SECOND));
  }

  private static void startWithCap(FaultRun run, String extraSettings, int instanceCount)
      throws IOException {
    run.instances.downstreamYaml = "{rate: " + CAP_PER_SECOND + "/s" + extraSettings + "}";
    run.audit.setCap(Limit.tokenBucket(CAP_PER_SECOND + "/s", CAP_PER_SECOND));
    run.startInstances(instanceCount);
    run.load.setRates(800, 20);
  }

  /**
   * Stops the consumer until the circuit breaker opens, and then kills each instance in turn,
   * including the cap's coordinator.
   */
  static void crashWhileBreakerIsOpen(FaultRun run, SuiteOptions options) throws IOException {
    startWithCap(run, ", warm-up: 5s, consumer-group: billing, max-lag: " + MAX_LAG, 2);
    long maxLag = 0;
    try (RateLimitedConsumer consumer =
        new RateLimitedConsumer(
            Map.of(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, run.cluster.getBootstrapServers()),
            "billing",
            run.outputTopic,
            Duration.ofMillis(250),
            2 * CAP_PER_SECOND)) {
      for (int round = 0; round < options.scaleCount(3); round++) {
        long targetCount = run.audit.getReleaseCount() + 5L * CAP_PER_SECOND;
        run.waitUntil("the consumer to catch up", () -> consumer.getConsumedCount() > targetCount);
        run.recordFault("the consumer stops");
        consumer.setCapacity(0);
        run.waitUntil(
            "the lag to exceed max-lag",
            () -> run.audit.getReleaseCount() - consumer.getConsumedCount() > MAX_LAG);
        Waits.sleepMs(4000);
        long releaseCountAtOpen = run.audit.getReleaseCount();
        long openedAtMs = System.currentTimeMillis();
        for (int instanceId : run.instances.getInstanceIds()) {
          run.recordFault("kill -9 of " + instanceId + " while the breaker is open");
          run.instances.killInstance(instanceId);
          run.instances.startInstance(instanceId).awaitOutput("Ready, with");
          long releaseCountAtRestart = run.audit.getReleaseCount();
          run.waitUntil("probes", () -> run.audit.getReleaseCount() >= releaseCountAtRestart + 2);
        }
        assertThat(run.audit.getReleaseCount() - releaseCountAtOpen)
            .as("releases while the breaker was open")
            .isLessThanOrEqualTo(3 + (System.currentTimeMillis() - openedAtMs) / 1000);
        maxLag = Math.max(maxLag, run.audit.getReleaseCount() - consumer.getConsumedCount());
        consumer.setCapacity(2 * CAP_PER_SECOND);
      }
      run.awaitReleases();
    }
    run.addNote(
        "the lag reached %,d, with a max-lag of %,d and a cap of %,d/s"
            .formatted(maxLag, MAX_LAG, CAP_PER_SECOND));
  }

  /**
   * Crashes and suspends instances while flooding tenants have per-subkey limits and the consumer
   * sends some events back.
   */
  static void crashDuringSendBacks(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(InstanceFaults.INSTANCE_COUNT);
    AtomicLong releaseCount = new AtomicLong();
    AtomicLong sendBackCount = new AtomicLong();
    try (KafkaProducer<byte[], byte[]> producer = run.cluster.client.createProducer(Map.of())) {
      run.onRelease =
          record -> {
            LoadEvent event = LoadEvent.decode(record.value());
            if (releaseCount.incrementAndGet() % SEND_BACK_ONE_IN == 1
                && event.tenant() != TenantProfile.QUOTA_TENANT
                && record.headers().lastHeader("sluice-attempts") == null) {
              run.audit.expectRedelivery(event);
              record.headers().add("retry-after", "1".getBytes(UTF_8));
              int partition =
                  (int) (sendBackCount.incrementAndGet() % TenantProfile.PARTITION_COUNT);
              // The audit reports a failed send as a lost event.
              var _ =
                  producer.send(
                      new ProducerRecord<>(
                          run.inputTopic + "-retry",
                          partition,
                          record.key(),
                          record.value(),
                          record.headers()));
            }
          };
      run.load.setRates(1200, 20);
      InstanceFaults.injectRandomFaults(run, options, options.scaleCount(16));
      run.onRelease = _ -> {};
      run.load.setRates(0, 0);
      run.waitUntil(
          "the redelivery of all send-backs", () -> run.audit.getPendingRedeliveryCount() == 0);
    }
    run.addNote(sendBackCount + " events were sent back, and each was delivered once more");
  }
}
