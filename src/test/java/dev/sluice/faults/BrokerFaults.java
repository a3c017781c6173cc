package dev.sluice.faults;

import static dev.sluice.it.support.KafkaTestClient.awaitResult;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.ElectionType;

/** Scenarios that stop, kill or suspend Kafka brokers. */
final class BrokerFaults {
  /** Longer than the Kafka clients' default API timeout of 60 s. */
  private static final long LONG_OUTAGE_MS = 65_000;

  /** Longer than the transaction timeout plus the interval at which a broker enforces it. */
  private static final long TRANSACTION_ABORT_DELAY_MS = 25_000;

  /**
   * The durations of two consecutive freezes. They lie on both sides of the session timeout (6 s),
   * the transaction timeout (10 s) and the request timeout (30 s).
   */
  private static final List<List<Integer>> FREEZE_DURATIONS_MS =
      List.of(
          List.of(4000, 24_000),
          List.of(12_000, 12_000),
          List.of(24_000, 4000),
          List.of(8000, 35_000));

  private BrokerFaults() {}

  /** Kills or stops the only broker, either briefly or for longer than the transaction timeout. */
  static void restartBroker(FaultRun run, SuiteOptions options) throws IOException {
    startUnderLoad(run, options);
    for (int round = 0; round < options.scaleCount(4); round++) {
      stopBroker(run, 0, round % 2 == 0);
      if (round % 4 < 2) {
        awaitHealth(run, 503);
        assertThat(run.instances.getProcess(0).getHealthStatus("live"))
            .as("liveness during a broker outage")
            .isEqualTo(200);
      }
      if (round == 1) {
        Waits.sleepMs(LONG_OUTAGE_MS);
      }
      run.cluster.startBroker(0);
      run.cluster.awaitAllBrokers();
      run.awaitReleases();
      awaitHealth(run, 200);
    }
  }

  /**
   * Kills the only broker between acknowledging a commit and writing its markers. Kafka 4.4 omits
   * the remaining markers after the restart, and the next transaction aborts.
   */
  static void killBrokerDuringCommits(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(2);
    run.load.sendFloodBurst(10_000, 100);
    run.load.setRates(1000, 20);
    ListTransactionsOptions committing =
        new ListTransactionsOptions().filterStates(List.of(TransactionState.PREPARE_COMMIT));
    for (int round = 0; round < options.scaleCount(8); round++) {
      run.awaitReleases();
      run.sleepUpToMs(2000);
      Waits.createWait("a commit in progress")
          .pollInterval(Duration.ofMillis(1))
          .until(() ->
              !awaitResult(run.cluster.client.admin.listTransactions(committing).all()).isEmpty());
      run.cluster.getBrokerProcess(0).close();
      run.recordFault("kill -9 of the broker during a commit");
      run.cluster.startBroker(0);
      run.cluster.awaitAllBrokers();
    }
    run.awaitReleases();
  }

  /**
   * Sends SIGSTOP to the only broker. After SIGCONT it handles expired requests and their retries
   * concurrently with its own abort of the timed-out transactions.
   */
  static void freezeBroker(FaultRun run, SuiteOptions options) throws IOException {
    startUnderLightLoad(run, 2);
    for (int round = 0; round < options.scaleCount(8); round++) {
      for (int durationMs : FREEZE_DURATIONS_MS.get(round % FREEZE_DURATIONS_MS.size())) {
        run.sleepUpToMs(3000);
        run.recordFault("SIGSTOP of the broker for " + durationMs + " ms");
        run.cluster.getBrokerProcess(0).sendSignal("STOP");
        Waits.sleepMs(durationMs);
        run.cluster.getBrokerProcess(0).sendSignal("CONT");
      }
      run.awaitReleases();
      awaitHealth(run, 200);
    }
  }

  /** Kills or stops one of three brokers, which moves a third of all leaders and coordinators. */
  static void stopPartitionLeaders(FaultRun run, SuiteOptions options) throws IOException {
    startUnderLoad(run, options);
    for (int round = 0; round < options.scaleCount(4); round++) {
      int leaderId =
          run.cluster
              .client
              .describeTopic(run.outputTopic)
              .partitions()
              .get(round % TenantProfile.PARTITION_COUNT)
              .leader()
              .id();
      stopBroker(run, leaderId, round % 4 < 3);
      run.awaitReleases();
      run.cluster.startBroker(leaderId);
      run.waitUntil(
          "the replicas to catch up",
          () ->
              Stream.of(
                      run.inputTopic, run.outputTopic, "__transaction_state", "__consumer_offsets")
                  .flatMap(topic -> run.cluster.client.describeTopic(topic).partitions().stream())
                  .allMatch(partition -> partition.isr().size() == 3));
      awaitResult(run.cluster.client.admin.electLeaders(ElectionType.PREFERRED, null).partitions());
      run.awaitReleases();
    }
  }

  /** Stops the broker with the output topic's only replicas, while the cluster stays available. */
  static void takeOutputOffline(FaultRun run, SuiteOptions options) throws IOException {
    Map<Integer, List<Integer>> replicaAssignments =
        IntStream.range(0, TenantProfile.PARTITION_COUNT)
            .boxed()
            .collect(Collectors.toMap(partition -> partition, _ -> List.of(2)));
    run.cluster.createTopic(new NewTopic(run.outputTopic, replicaAssignments));
    startUnderLoad(run, options);
    stopBroker(run, 2, false);
    awaitHealth(run, 503);
    Waits.sleepMs(LONG_OUTAGE_MS);
    awaitHealth(run, 503);
    run.cluster.startBroker(2);
    run.awaitReleases();
    awaitHealth(run, 200);
  }

  /**
   * Kills the broker that has the output's only replicas, with transactions open on it. Their
   * timeout expires while the output has no leader, and Kafka 4.4 then omits the abort markers.
   */
  static void killOutputLeader(FaultRun run, SuiteOptions options) throws IOException {
    // With the default linger, a light load is sent just before each commit, so few transactions
    // would be open at the kill.
    run.instances.kafkaSettings.put("producer.linger.ms", "0");
    startUnderLightLoad(run, 1);
    int brokerId = run.cluster.addBroker();
    run.cluster.moveTopic(run.outputTopic, brokerId);
    run.awaitReleases();
    for (int round = 0; round < options.scaleCount(4); round++) {
      stopBroker(run, brokerId, true);
      Waits.sleepMs(TRANSACTION_ABORT_DELAY_MS);
      run.cluster.startBroker(brokerId);
      run.cluster.awaitAllBrokers();
      run.awaitReleases();
      awaitHealth(run, 200);
    }
  }

  private static void startUnderLightLoad(FaultRun run, int instanceCount) throws IOException {
    run.instances.floodRate = 200;
    run.startInstances(instanceCount);
    run.load.sendFloodBurst(1000, 100);
    run.load.setRates(200, 0);
    run.awaitReleases();
  }

  private static void startUnderLoad(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(2);
    run.load.sendFloodBurst(options.scaleCount(50_000), 100);
    run.load.setRates(1000, 20);
    run.awaitReleases();
  }

  private static void stopBroker(FaultRun run, int brokerId, boolean useSigkill)
      throws IOException {
    run.sleepUpToMs(3000);
    run.recordFault((useSigkill ? "kill -9" : "SIGTERM") + " of broker " + brokerId);
    if (useSigkill) {
      run.cluster.getBrokerProcess(brokerId).close();
    } else {
      run.cluster.getBrokerProcess(brokerId).terminate();
    }
  }

  private static void awaitHealth(FaultRun run, int expectedStatus) {
    for (int instanceId : run.instances.getInstanceIds()) {
      run.waitUntil(
          expectedStatus + " from instance " + instanceId,
          () -> run.instances.getProcess(instanceId).getHealthStatus("ready") == expectedStatus);
    }
  }
}
