package dev.sluice.app.cli;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.simulate.replay.AlgorithmVariants;
import dev.sluice.app.simulate.replay.SimulationScenario;
import dev.sluice.app.simulate.suggest.LimitSuggester;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code sluice simulate} that select the policies to simulate. */
final class SimulatePolicyOptions {
  /**
   * The input topic when none is configured. A configuration requires one, but replaying files does
   * not. It appears in the suggested YAML.
   */
  private static final String PLACEHOLDER_INPUT = "your-topic";

  private static final int MAX_COMPARED_FILES = 7;

  @Option(
      names = "--compare",
      paramLabel = "FILE",
      description = "Also simulate this file's policies and cap, for comparison. May be repeated.")
  private List<Path> comparedFiles = new ArrayList<>();

  @Option(
      names = "--all-algorithms",
      description = "Show the same rates under each of the five algorithms.")
  private boolean allAlgorithms;

  @Option(
      names = "--suggest",
      description = "Print YAML with the lowest limits that meet --max-delay.")
  private boolean suggest;

  @Option(
      names = "--max-delay",
      paramLabel = "TIME",
      converter = DurationConverter.class,
      description = "The maximum p99 delay of any tenant, such as 5s.")
  private @Nullable Long maxDelayMs;

  private final ConfigOptions configOptions;

  SimulatePolicyOptions(ConfigOptions configOptions) {
    this.configOptions = configOptions;
  }

  Configuration loadConfiguration(Map<String, String> specifiedFlags, boolean forFiles) {
    validateOptions();
    Path file = configOptions.getFile();
    if (!forFiles
        && file == null
        && !specifiedFlags.containsKey("input")
        && !System.getenv().containsKey("SLUICE_INPUT")) {
      throw new ConfigurationException(
          "Specify a CSV or JSON Lines file to replay, or a topic with --input or --config");
    }
    Map<String, String> flags = new LinkedHashMap<>(specifiedFlags);
    if (suggest && file == null) {
      flags.putIfAbsent("rate", "1/s");
    }
    if (allAlgorithms && file == null) {
      // The configuration loader requires an algorithm for a rate such as 60/min. The scenarios of
      // --all-algorithms replace this value.
      flags.putIfAbsent("algorithm", Algorithm.TOKEN_BUCKET.toString());
    }
    ConfigurationLoader loader = createLoader(flags);
    return (forFiles ? loader.withDefaultInput(PLACEHOLDER_INPUT) : loader).load(file);
  }

  private ConfigurationLoader createLoader(Map<String, String> flags) {
    return new ConfigurationLoader(System.getenv(), flags, configOptions.getKafkaFlags());
  }

  private void validateOptions() {
    if (Stream.of(!comparedFiles.isEmpty(), allAlgorithms, suggest)
            .filter(isSelected -> isSelected)
            .count()
        > 1) {
      throw new ConfigurationException("Choose one of --compare, --all-algorithms and --suggest");
    }
    if (comparedFiles.size() > MAX_COMPARED_FILES) {
      throw new ConfigurationException("--compare takes at most " + MAX_COMPARED_FILES + " files");
    }
    if (suggest != (maxDelayMs != null)) {
      throw new ConfigurationException(
          "--suggest and --max-delay require each other, as in --suggest --max-delay 5s");
    }
  }

  List<SimulationScenario> createScenarios(
      Configuration config, SimulateInputOptions.TraceInput source) {
    long largestRecordBytes = source.largestRecordBytes();
    Path file = configOptions.getFile();
    String name =
        file != null
            ? file.toString()
            : LimitSuggester.findTemplateLimit(
                    PolicyParser.parse(config.policies(), largestRecordBytes))
                .toString();
    SimulationScenario baseline =
        SimulationScenario.of(name, config, largestRecordBytes, source.partitions());
    if (allAlgorithms) {
      return AlgorithmVariants.createScenarios(baseline, largestRecordBytes);
    }
    return Stream.concat(
            Stream.of(baseline),
            comparedFiles.stream()
                .map(comparedFile ->
                    SimulationScenario.of(
                        comparedFile.toString(),
                        loadComparedConfiguration(config, comparedFile),
                        largestRecordBytes,
                        source.partitions())))
        .toList();
  }

  /**
   * Loads a {@code --compare} file. The trace is read only once, so the file's {@code tenant} and
   * {@code plan} sources must match those of {@code baseline}.
   */
  private Configuration loadComparedConfiguration(Configuration baseline, Path comparedFile) {
    Configuration config =
        createLoader(Map.of()).withDefaultInput(PLACEHOLDER_INPUT).load(comparedFile);
    if (!config.tenant().isKeyOnly() && !config.tenant().equals(baseline.tenant())) {
      throw new ConfigurationException(
          "%s: its `tenant` is %s, but the trace is read with tenant %s. Use the same source in both, or simulate them separately"
              .formatted(comparedFile, config.tenant(), baseline.tenant()));
    }
    if (config.plan().isPresent() && !config.plan().equals(baseline.plan())) {
      throw new ConfigurationException(
          "%s: the trace is read without this file's `plan`. Add --plan %s"
              .formatted(comparedFile, config.plan().get()));
    }
    return config;
  }

  /** Returns the goal of {@code --suggest}, or null if that option is absent. */
  LimitSuggester.@Nullable SuggestionGoal createSuggestionGoal(
      SimulationScenario baseline,
      Map<String, String> flags,
      int maxNamedTenants,
      long largestRecordBytes) {
    Limit template = LimitSuggester.findTemplateLimit(baseline.policies());
    boolean keepsBurst =
        flags.containsKey("burst") || LimitSuggester.hasExplicitBurst(template, largestRecordBytes);
    return maxDelayMs != null
        ? new LimitSuggester.SuggestionGoal(
            maxDelayMs, template, keepsBurst, maxNamedTenants, largestRecordBytes)
        : null;
  }
}
