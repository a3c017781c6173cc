package dev.sluice.app.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.simulate.replay.ReplayEngine;
import dev.sluice.app.simulate.replay.SimulationScenario;
import dev.sluice.app.simulate.report.HtmlReportRenderer;
import dev.sluice.app.simulate.report.JsonReportRenderer;
import dev.sluice.app.simulate.report.SimulationReport;
import dev.sluice.app.simulate.report.TextReportRenderer;
import dev.sluice.app.simulate.stats.SimulationResult;
import dev.sluice.app.simulate.suggest.LimitSuggester;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.SimulationHeapBudget;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "simulate",
    description = {
      "Replay a topic, or CSV or JSON Lines files, and report the effect of limits on each tenant.",
      "sluice simulate requests.csv --time-field time --tenant-field client --rate 1/s",
      "sluice simulate --config sluice.yaml --from 24h --compare stricter.yaml"
    })
final class SimulateCommand implements Runnable {
  private static final int MAX_TOP = 10_000;

  /** The settings that affect a replay. */
  static final Set<SettingFlag> SETTING_FLAGS =
      Set.of(
          SettingFlag.BOOTSTRAP_SERVER,
          SettingFlag.INPUT,
          SettingFlag.SCHEMA_REGISTRY,
          SettingFlag.TENANT,
          SettingFlag.PLAN,
          SettingFlag.RATE,
          SettingFlag.ALGORITHM,
          SettingFlag.BURST,
          SettingFlag.COST,
          SettingFlag.DEFAULT_COST,
          SettingFlag.PER,
          SettingFlag.WAIT_IN_PLACE,
          SettingFlag.EXCESS,
          SettingFlag.MAX_BACKLOG,
          SettingFlag.MAX_AGE,
          SettingFlag.DOWNSTREAM_RATE,
          SettingFlag.DOWNSTREAM_BURST,
          SettingFlag.ON_DEAD_LETTER);

  @Spec private @Nullable CommandSpec spec;

  @Mixin private SimulateInputOptions inputOptions = new SimulateInputOptions();

  @Mixin private ConfigOptions configOptions = new ConfigOptions();

  @Mixin private SimulatePolicyOptions policyOptions = new SimulatePolicyOptions(configOptions);

  @Option(
      names = "--top",
      paramLabel = "COUNT",
      description =
          "The number of tenants to show, and the maximum that --suggest lists by name. Default: 20.")
  private int top = 20;

  @Option(names = "--json", description = "Print JSON, with every tenant.")
  private boolean json;

  @Option(
      names = "--html",
      paramLabel = "FILE",
      description = "Also write an HTML report with charts.")
  private @Nullable Path htmlFile;

  @Override
  public void run() {
    Logging.configureLevels("warn", "off");
    if (top < 0 || top > MAX_TOP) {
      throw new ConfigurationException(
          "--top must be between 0 and %s, but is %s. To list every tenant, use --json"
              .formatted(MAX_TOP, top));
    }
    validateHtmlFile();
    CommandSpec command = requireNonNull(spec);
    Map<String, String> flags = inputOptions.mergeFieldFlags(SettingFlag.collectValues(command));
    Configuration config = policyOptions.loadConfiguration(flags, inputOptions.hasFiles());
    PrintWriter out = command.commandLine().getOut();
    PrintWriter err = command.commandLine().getErr();
    config.warnings().stream().map(ControlCharacterFilter::sanitizeLine).forEach(err::println);
    SimulationReport report = runSimulation(config, flags, new ProgressPrinter(err));
    if (htmlFile != null) {
      writeHtml(htmlFile, HtmlReportRenderer.renderReport(report, top));
    }
    if (json) {
      JsonReportRenderer.writeReport(report, out);
    } else if (report.suggestion() != null) {
      TextReportRenderer.renderReport(report, top).forEach(err::println);
      out.print(report.suggestion());
    } else {
      TextReportRenderer.renderReport(report, top).forEach(out::println);
    }
    out.flush();
  }

  private SimulationReport runSimulation(
      Configuration config, Map<String, String> flags, ProgressListener progress) {
    SimulateInputOptions.TraceInput source = inputOptions.openInput(config);
    List<SimulationScenario> scenarios = policyOptions.createScenarios(config, source);
    try (Trace trace =
        new Trace(
            SimulationScenario.createTraceRowLayout(scenarios),
            source.range(),
            SimulationHeapBudget.fromMaxHeap(scenarios.size()))) {
      source.readInputIntoTrace(trace, progress);
      LimitSuggester.SuggestionGoal goal =
          policyOptions.createSuggestionGoal(
              scenarios.getFirst(), flags, top, source.largestRecordBytes());
      if (goal != null) {
        LimitSuggester.Suggestion suggestion =
            LimitSuggester.suggestLimits(trace, goal, scenarios.getFirst(), config, progress);
        return SimulationReport.of(trace, config, List.of(suggestion.result()), suggestion.yaml());
      }
      List<SimulationResult> results =
          scenarios.stream()
              .map(scenario -> ReplayEngine.replayScenario(trace, scenario, progress))
              .toList();
      return SimulationReport.of(trace, config, results, null);
    }
  }

  /**
   * Validates {@code --html} before the replay starts. The extension check prevents a typo from
   * overwriting an input file.
   */
  private void validateHtmlFile() {
    if (htmlFile == null) {
      return;
    }
    if (!htmlFile.toString().matches("(?i).*\\.html?")) {
      throw new ConfigurationException(
          "--html requires a file name that ends in .html, such as report.html");
    }
    if (!Files.isDirectory(requireNonNull(htmlFile.toAbsolutePath().getParent()))) {
      throw new ConfigurationException(htmlFile + ": the parent directory does not exist");
    }
  }

  private static void writeHtml(Path file, String html) {
    try {
      Files.writeString(file, html);
    } catch (IOException e) {
      throw new ConfigurationException(file + ": cannot be written: " + e);
    }
  }
}
