package dev.sluice.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.faults.harness.FaultRun;
import dev.sluice.faults.harness.SuiteOptions;
import dev.sluice.it.support.IntegrationTest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs five fault scenarios at a reduced scale. {@code ./faults} runs the complete suite. */
@IntegrationTest
@Isolated
@Tag("slow")
class FaultsIT {
  @ParameterizedTest
  @CsvSource({
    "CRASHES, 0.04",
    "IDLE_FREEZES, 0.05",
    "RETRY_DELETED, 0.25",
    "SECURE_LOGIN, 0",
    "SHARED_CAP, 0.1"
  })
  void keepsGuarantees(
      FaultScenario scenario,
      double scale,
      @TempDir(cleanup = CleanupMode.ON_SUCCESS) Path directory)
      throws IOException {
    FaultRun.Result result = scenario.run(new SuiteOptions(directory, 1, scale, Map.of()));

    assertThat(result.violations()).isEmpty();
    assertThat(result.faultCount()).isPositive();
    assertThat(result.eventCount()).isGreaterThan(10_000);
  }
}
