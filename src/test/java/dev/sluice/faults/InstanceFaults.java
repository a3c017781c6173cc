package dev.sluice.faults;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;

/** Scenarios that kill, suspend, restart, add and remove Sluice instances. */
final class InstanceFaults {
  static final int INSTANCE_COUNT = 3;
  private static final int SESSION_TIMEOUT_MS = 6000;

  private InstanceFaults() {}

  /**
   * Injects every kind of instance fault in random order, often before recovery from the previous
   * one.
   */
  static void crashInstances(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(INSTANCE_COUNT);
    run.load.sendFloodBurst(options.scaleCount(200_000), 100);
    run.load.setRates(1200, 40);
    injectRandomFaults(run, options, options.scaleCount(138));
  }

  /**
   * Injects faults until the run has had {@code faultCount}. Requires three instances under load.
   */
  static void injectRandomFaults(FaultRun run, SuiteOptions options, int faultCount)
      throws IOException {
    Deque<Integer> pendingFaults = new ArrayDeque<>();
    Random random = new Random(options.seed());
    while (run.getFaultCount() < faultCount) {
      if (pendingFaults.isEmpty()) {
        List<Integer> round = new ArrayList<>(List.of(0, 0, 0, 1, 1, 2, 3, 4));
        Collections.shuffle(round, random);
        pendingFaults.addAll(round);
      }
      int instanceId = run.random.nextInt(INSTANCE_COUNT);
      switch (pendingFaults.remove()) {
        case 0 -> killInstance(run, instanceId, false);
        case 1 -> killInstance(run, instanceId, true);
        case 2 -> freezeUntilTakenOver(run, instanceId);
        case 3 -> freezeBriefly(run, instanceId);
        default -> restartInstance(run, instanceId, "SIGTERM");
      }
      if (run.random.nextInt(3) > 0) {
        run.awaitReleases();
      }
      run.sleepUpToMs(4000);
    }
    run.awaitReleases();
  }

  private static void killInstance(FaultRun run, int instanceId, boolean deleteState)
      throws IOException {
    run.recordFault("kill -9 of " + instanceId + (deleteState ? ", and its state deleted" : ""));
    run.instances.killInstance(instanceId);
    if (deleteState) {
      run.instances.deleteState(instanceId);
    }
    run.sleepUpToMs(2000);
    run.instances.startInstance(instanceId);
  }

  private static void freezeUntilTakenOver(FaultRun run, int instanceId) throws IOException {
    run.recordFault("SIGSTOP of " + instanceId + " past its session timeout");
    run.instances.getProcess(instanceId).awaitOutput("Starting ").sendSignal("STOP");
    Waits.sleepMs(SESSION_TIMEOUT_MS + 500);
    run.awaitReleases();
    run.sleepUpToMs(2000);
    run.instances.getProcess(instanceId).sendSignal("CONT");
  }

  /** Suspends the instance for up to 9 s, which may or may not exceed the session timeout. */
  private static void freezeBriefly(FaultRun run, int instanceId) throws IOException {
    run.recordFault("SIGSTOP of " + instanceId + " for up to 9 s");
    run.instances.getProcess(instanceId).awaitOutput("Starting ").sendSignal("STOP");
    run.sleepUpToMs(9000);
    run.instances.getProcess(instanceId).sendSignal("CONT");
  }

  private static void restartInstance(FaultRun run, int instanceId, String description)
      throws IOException {
    run.recordFault(description + " of " + instanceId);
    run.instances.stopInstance(instanceId);
    run.instances.startInstance(instanceId);
  }

  /**
   * Suspends the owner of a backlog, and resumes it after the other instance has released from that
   * backlog. With no input, the old owner has no offset commit by which Kafka could fence it.
   */
  static void freezeIdleInstances(FaultRun run, SuiteOptions options) throws IOException {
    // At this rate a transaction is rarely open. An open transaction would time out and fence the
    // owner.
    run.instances.floodRate = 1;
    run.startInstances(2);
    run.load.sendFloodBurst(20_000, 100);
    run.awaitReleases();
    Waits.sleepMs(3000);
    restartInstance(run, 0, "SIGTERM");
    for (int round = 0; round < options.scaleCount(12); round++) {
      run.awaitReleases();
      run.waitUntil(
          "both instances to be ready",
          () ->
              run.instances.getInstanceIds().stream()
                  .allMatch(instanceId ->
                      run.instances.getProcess(instanceId).getHealthStatus("ready") == 200));
      freezeUntilTakenOver(
          run,
          run.instances.getAssignedPartitions(round % 2).isEmpty() ? 1 - round % 2 : round % 2);
      Waits.sleepMs(3000);
    }
    run.awaitReleases();
  }

  /**
   * Scales from one instance to three, does a rolling restart with other limits, and scales back.
   */
  static void scaleOutAndIn(FaultRun run, SuiteOptions options) throws IOException {
    run.startInstances(1);
    run.load.sendFloodBurst(options.scaleCount(100_000), 100);
    run.load.setRates(1200, 40);
    for (int round = 0; round < options.scaleCount(3); round++) {
      for (int instanceId = 1; instanceId < INSTANCE_COUNT; instanceId++) {
        run.awaitReleases();
        run.recordFault("instance " + instanceId + " added");
        run.instances.startInstance(instanceId);
      }
      for (int instanceId = 1; instanceId < INSTANCE_COUNT; instanceId++) {
        run.awaitAssignment(instanceId);
      }
      run.instances.floodRate = round % 2 == 0 ? 600 : 1000;
      for (int instanceId = 0; instanceId < INSTANCE_COUNT; instanceId++) {
        restartInstance(run, instanceId, "restart at " + run.instances.floodRate + "/s");
        run.instances.getProcess(instanceId).awaitOutput("Ready, with");
      }
      for (int instanceId = 1; instanceId < INSTANCE_COUNT; instanceId++) {
        run.awaitReleases();
        run.recordFault("instance " + instanceId + " removed");
        run.instances.stopInstance(instanceId);
        run.instances.deleteState(instanceId);
      }
    }
    run.awaitReleases();
  }
}
