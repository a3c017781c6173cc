package dev.sluice.faults.harness;

import java.nio.file.Path;
import java.util.Map;

/**
 * The options that all scenarios of one suite run share.
 *
 * @param outputDirectory holds the brokers' data, the instances' state and all logs
 * @param scale multiplies the number of faults that each scenario injects
 * @param kafkaSettings overrides for Sluice's Kafka client settings
 */
public record SuiteOptions(
    Path outputDirectory, long seed, double scale, Map<String, String> kafkaSettings) {
  public int scaleCount(int fullCount) {
    return Math.max(1, (int) Math.round(fullCount * scale));
  }
}
