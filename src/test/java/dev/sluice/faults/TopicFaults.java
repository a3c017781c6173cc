package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import org.apache.kafka.common.config.TopicConfig;

/** Scenarios that alter or delete the topics of a running deployment. */
final class TopicFaults {
  private TopicFaults() {}

  static void addInputPartitions(FaultRun run, SuiteOptions options) throws IOException {
    startUnderLoad(run, options);
    for (int round = 1; round <= Math.min(5, options.scaleCount(3)); round++) {
      int partitionCount = TenantProfile.PARTITION_COUNT + 2 * round;
      run.recordFault("the input's partition count raised to " + partitionCount);
      run.cluster.client.increasePartitionCount(run.inputTopic, partitionCount);
      Waits.sleepMs(500);
      run.load.setPartitionCount(partitionCount);
      run.waitUntil(
          "the new partitions to be read",
          () ->
              run.instances.getInstanceIds().stream()
                  .anyMatch(instanceId ->
                      run.instances
                          .getAssignedPartitions(instanceId)
                          .contains(partitionCount - 1)));
      run.awaitReleases();
    }
  }

  /**
   * Deletes the retry topic repeatedly. Odd rounds recreate it at once, and even rounds leave that
   * to the broker or to Sluice. No event may be lost, because each waits in the store.
   */
  static void deleteRetryTopic(FaultRun run, SuiteOptions options) throws IOException {
    String retryTopic = run.inputTopic + "-retry";
    startUnderLoad(run, options);
    for (int round = 0; round < options.scaleCount(4); round++) {
      run.sleepUpToMs(2000);
      run.recordFault("the retry topic deleted" + (round % 2 == 0 ? "" : " and recreated"));
      run.cluster.client.deleteTopic(retryTopic);
      if (round % 2 == 1) {
        run.cluster.createTopic(retryTopic, TenantProfile.PARTITION_COUNT);
      }
      awaitRecovery(run);
    }
    run.load.setRates(0, 0);
    run.load.sendFloodBurst(40_000, 100);
    Waits.sleepMs(8000);
    run.recordFault("the retry topic deleted while only a backlog drains");
    run.cluster.client.deleteTopic(retryTopic);
    Waits.sleepMs(6000);
    run.awaitReleases();
  }

  /** Deletes the output topic, each time after the audit has read all of its records. */
  static void deleteOutputTopic(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(2);
    for (int round = 0; round < options.scaleCount(2); round++) {
      run.load.setRates(1200, 20);
      run.awaitReleases();
      run.awaitAllEvents();
      run.stopReadingOutput();
      run.recordFault("the output deleted");
      run.cluster.client.deleteTopic(run.outputTopic);
      run.load.setRates(1200, 20);
      Waits.sleepMs(1000);
      run.cluster.client.awaitTopic(run.outputTopic);
      run.startReadingOutput();
      awaitRecovery(run);
    }
  }

  /** Lowers the output topic's {@code max.message.bytes} below the size of subsequent events. */
  static void lowerOutputSizeLimit(FaultRun run, SuiteOptions options) throws IOException {
    run.expectDeadLetters("too-large");
    startUnderLoad(run, options);
    int quietTenant = TenantProfile.TENANT_COUNT - 1;
    for (int round = 1; round <= Math.min(2, options.scaleCount(2)); round++) {
      int limitBytes = 200_000 / round / round;
      run.recordFault("the output's size limit lowered to " + limitBytes);
      run.cluster.client.setTopicConfig(
          run.outputTopic, TopicConfig.MAX_MESSAGE_BYTES_CONFIG, Integer.toString(limitBytes));
      Waits.sleepMs(300);
      run.load.sendEvents(quietTenant, 5, 2 * limitBytes);
      long expectedCount = 5L * round;
      run.waitUntil(
          "the large events",
          () -> run.audit.getDeadLetterCounts().getOrDefault("too-large", 0L) == expectedCount);
      awaitRecovery(run);
    }
    assertThat(run.audit.getDeadLetteredTenants()).containsExactly(quietTenant);
  }

  private static void startUnderLoad(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(2);
    run.load.sendFloodBurst(options.scaleCount(20_000) + 5000, 100);
    run.load.setRates(1200, 20);
    run.awaitReleases();
  }

  private static void awaitRecovery(FaultRun run) {
    // Every instance detects a topic change within 6 s.
    long fromMs = System.currentTimeMillis() + 6000;
    run.waitUntil("new events to pass", () -> run.audit.hasReleasedQuietEventsSentAfter(fromMs));
    run.awaitReleases();
  }
}
