package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.faults.harness.TenantProfile;
import dev.sluice.it.support.ChildProcess;
import dev.sluice.it.support.Waits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Measures the takeover of a 1 GB backlog, from the signal until a consumer receives events of
 * every flooding tenant again.
 */
final class RecoveryMeasurement {
  private static final Pattern RESTORED_PATTERN =
      Pattern.compile("Restored (\\d+) changelog records");
  private static final int EVENT_BYTES = 1000;

  private RecoveryMeasurement() {}

  static void measureRecovery(FaultRun run, SuiteOptions options) throws IOException {
    run.instances.floodRate = 200;
    run.startInstances(2);
    run.load.sendFloodBurst(1_100_000_000 / EVENT_BYTES / TenantProfile.FLOOD_COUNT, EVENT_BYTES);
    run.load.setRates(200, 20);
    awaitSteadyState(run);

    List<Double> secondsAfterSigterm = new ArrayList<>();
    List<Double> secondsAfterSigkill = new ArrayList<>();
    for (int round = 0; round < options.scaleCount(3); round++) {
      secondsAfterSigterm.add(measureTakeover(run, round % 2, "TERM"));
      secondsAfterSigkill.add(measureTakeover(run, 1 - round % 2, "KILL"));
    }
    run.addNote(
        "seconds until the output resumed after SIGTERM: " + formatTimes(secondsAfterSigterm, 3));
    run.addNote("after kill -9: " + formatTimes(secondsAfterSigkill, 15));

    run.instances.stopInstance(1);
    awaitSteadyState(run);
    long restoredCountWithState = restartOnlyInstance(run, false);
    assertThat(restoredCountWithState)
        .as("records restored")
        .isLessThan(restartOnlyInstance(run, true) / 2);
  }

  /**
   * A missed target is reported but does not fail the scenario, since a busy machine can cause it.
   */
  private static String formatTimes(List<Double> seconds, int targetSeconds) {
    return "%s, target %d %s"
        .formatted(
            seconds, targetSeconds, Collections.max(seconds) <= targetSeconds ? "met" : "MISSED");
  }

  private static double measureTakeover(FaultRun run, int instanceId, String signal)
      throws IOException {
    run.awaitAssignment(instanceId);
    awaitSteadyState(run);
    run.recordFault("SIG" + signal + " of " + instanceId);
    long signalMs = System.currentTimeMillis();
    if (signal.equals("TERM")) {
      run.instances.stopInstance(instanceId);
    } else {
      run.instances.killInstance(instanceId);
    }
    double seconds = measureSecondsToResume(run, signalMs);
    run.instances.startInstance(instanceId);
    run.awaitAssignment(instanceId);
    return seconds;
  }

  /** Returns the number of changelog records that the restarted instance restored. */
  private static long restartOnlyInstance(FaultRun run, boolean deleteState) throws IOException {
    String fault = "kill -9 of the only instance" + (deleteState ? ", and its state deleted" : "");
    run.recordFault(fault);
    long signalMs = System.currentTimeMillis();
    run.instances.killInstance(0);
    if (deleteState) {
      run.instances.deleteState(0);
    } else {
      run.instances.backdateState(0);
    }
    ChildProcess restartedInstance = run.instances.startInstance(0);
    double seconds = measureSecondsToResume(run, signalMs);
    long restoredCount =
        RESTORED_PATTERN
            .matcher(restartedInstance.getOutput())
            .results()
            .mapToLong(match -> Long.parseLong(match.group(1)))
            .sum();
    run.addNote(
        "%s: %s s, %,d changelog records restored".formatted(fault, seconds, restoredCount));
    return restoredCount;
  }

  /** Returns 0 if the gap in the output was too short for the audit to count it as an outage. */
  private static double measureSecondsToResume(FaultRun run, long signalMs) {
    run.awaitReleases();
    Waits.sleepMs(2000);
    long outageMs = run.audit.getLastOutageEndMs() - signalMs;
    return Math.round(Math.max(0, outageMs) / 100.0) / 10.0;
  }

  /** Waits until the input lag is consumed and the output has had no outage for 5 s. */
  private static void awaitSteadyState(FaultRun run) {
    long nowMs = System.currentTimeMillis();
    run.waitUntil("the input to be read", () -> run.audit.hasReleasedQuietEventsSentAfter(nowMs));
    run.waitUntil(
        "a steady output",
        () -> System.currentTimeMillis() - Math.max(nowMs, run.audit.getLastOutageEndMs()) > 5000);
  }
}
