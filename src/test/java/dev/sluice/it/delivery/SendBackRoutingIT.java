package dev.sluice.it.delivery;

import static dev.sluice.it.support.BrokerPool.getBroker;
import static dev.sluice.it.support.TopicClient.describeRecord;
import static dev.sluice.it.support.TrafficDriver.getHeader;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.IntegrationTest;
import dev.sluice.it.support.TopicClient;
import java.nio.file.Path;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests the routing of events that a consumer sends back with only the headers that it received.
 */
@IntegrationTest
@Tag("slow")
class SendBackRoutingIT {
  @TempDir Path directory;

  @Test
  void sendBackPreservesOutputTopicOriginAndAge() {
    getBroker().createTopic("route-a", 3);
    getBroker().createTopic("route-b", 3);
    try (ChildProcess instance =
            ChildProcess.startInstance(
                    directory, "--name route --input route-a,route-b --rate 100/s --max-age 20s")
                .awaitReady();
        TopicClient client = new TopicClient("route-a-allowed", "route-b-allowed", "route-dlt")) {
      client.sendRecord("route-b", 2, "acme", "event");
      client.sendBack("route-retry", client.readRecord(), "0");
      ConsumerRecord<byte[], byte[]> secondDelivery = client.readRecord();
      assertThat(describeRecord(secondDelivery)).isEqualTo("route-b-allowed event");
      assertThat(secondDelivery.partition()).isEqualTo(2);

      // Each retry-after is below max-age, but their sum exceeds it.
      ConsumerRecord<byte[], byte[]> lastDelivery = secondDelivery;
      for (int i = 0; i < 3 && !lastDelivery.topic().equals("route-dlt"); i++) {
        client.sendBack("route-retry", lastDelivery, "7");
        lastDelivery = client.readRecord();
      }
      assertThat(getHeader(lastDelivery, "sluice-reason")).isEqualTo("expired");
      assertThat(getHeader(lastDelivery, "sluice-source-topic")).isEqualTo("route-b");
      assertThat(getHeader(lastDelivery, "sluice-source-partition")).isEqualTo("2");
      assertThat(getHeader(lastDelivery, "sluice-source-offset")).isEqualTo("0");

      client.sendRecord("route-retry", 0, "other", "no headers", "retry-after", "0");
      assertThat(getHeader(client.readRecord(), "sluice-reason")).isEqualTo("unknown-source");
      client.sendRecord(
          "route-retry", 0, "other", "named", "sluice-source-topic", "route-b-allowed");
      assertThat(describeRecord(client.readRecord())).isEqualTo("route-b-allowed named");
      assertThat(instance.terminate()).isZero();
    }
  }

  @Test
  void deliversSendBackOnceWithTwoDeploymentsOnOneInput() {
    getBroker().createTopic("pair", 1);
    String flags = "--input pair --rate 100/s --name pair-%s --output pair-%1$s-out";
    // The first deployment's name sorts last, so it can be primary only because it started first.
    try (ChildProcess firstDeployment =
            ChildProcess.startInstance(directory.resolve("z"), flags.formatted("z")).awaitReady();
        ChildProcess secondDeployment =
            ChildProcess.startInstance(directory.resolve("a"), flags.formatted("a")).awaitReady();
        TopicClient client = new TopicClient("pair-z-out", "pair-a-out", "pair-dlt")) {
      client.sendRecord("pair", 0, "acme", "event");
      for (ConsumerRecord<byte[], byte[]> deliveredRecord : client.readRecords(2)) {
        client.sendBack("pair-retry", deliveredRecord, "0");
        assertThat(client.readRecord().topic()).isEqualTo(deliveredRecord.topic());
      }

      client.sendRecord("pair-retry", 0, "acme", "no headers", "retry-after", "0");

      assertThat(describeRecord(client.readRecord())).isEqualTo("pair-z-out no headers");
      client.assertNoMoreRecords();
      assertThat(firstDeployment.terminate()).isZero();
      // The first deployment learns of the second in the election that follows its start.
      try (ChildProcess restartedInstance =
          ChildProcess.startInstance(directory.resolve("z"), flags.formatted("z")).awaitReady()) {
        client.assertNoMoreRecords();
        client.sendRecord("pair-retry", 0, "acme", "named", "sluice-source-topic", "pair-a-out");
        assertThat(describeRecord(client.readRecord())).isEqualTo("pair-a-out named");
        client.assertNoMoreRecords();
        assertThat(restartedInstance.terminate()).isZero();
      }
      try (ChildProcess drainProcess =
          ChildProcess.launchSluice(
              directory,
              Map.of("KAFKA_BOOTSTRAP_SERVERS", getBroker().bootstrapServers),
              "drain --input pair --name pair-z")) {
        assertThat(drainProcess.awaitExit()).as(drainProcess::getOutput).isZero();
      }
      assertThat(secondDeployment.terminate()).isZero();

      // The first deployment is retired, so a record without headers now belongs to the second.
      client.sendRecord("pair-retry", 0, "acme", "no headers", "retry-after", "0");
      try (ChildProcess restartedInstance =
          ChildProcess.startInstance(directory.resolve("a"), flags.formatted("a"))) {
        assertThat(describeRecord(client.readRecord())).isEqualTo("pair-a-out no headers");
        assertThat(restartedInstance.terminate()).isZero();
      }
    }
  }
}
