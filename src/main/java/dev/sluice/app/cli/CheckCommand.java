package dev.sluice.app.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.cli.format.DownstreamFormatter;
import dev.sluice.app.cli.format.PolicyFormatter;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.parse.ConfigurationLoader;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.ControlCharacterFilter;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "check",
    description =
        "Validate a configuration offline, and describe the throughput that its limits allow.")
final class CheckCommand implements Runnable {
  @Spec private @Nullable CommandSpec spec;

  @Parameters(
      paramLabel = "FILE",
      arity = "0..1",
      defaultValue = "${env:SLUICE_CONFIG}",
      description = "A YAML configuration. Default: SLUICE_CONFIG.")
  private @Nullable Path positionalFile;

  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      description = "Same as FILE, for consistency with sluice run.")
  private @Nullable Path configFlagFile;

  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      description = "Show which policy this tenant gets. May be repeated.")
  private List<String> tenants = new ArrayList<>();

  @Option(names = "--plan", paramLabel = "NAME", description = "The plan to assume for --tenant.")
  private @Nullable String plan;

  @Override
  public void run() {
    Logging.configureLevels("warn", "off");
    Path file = configFlagFile != null ? configFlagFile : positionalFile;
    if (file == null) {
      throw new ConfigurationException("Missing configuration file. Usage: sluice check FILE");
    }
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    Configuration config = new ConfigurationLoader(System.getenv(), Map.of(), Map.of()).load(file);
    Policies policies =
        PolicyParser.parse(config.policies(), TopicLimits.DEFAULT_MAX_MESSAGE_BYTES);
    List<String> lines = new ArrayList<>(config.warnings());
    lines.add(file + " is valid.");
    if (!config.appliedVariables().isEmpty()) {
      lines.add("These variables override it: " + String.join(", ", config.appliedVariables()));
    }
    if (tenants.isEmpty()) {
      lines.add(
          "Deployment "
              + config.name()
              + " on "
              + config.kafka().bootstrapServers()
              + ": "
              + config.topics());
      lines.add("Tenant from " + config.tenant() + ". Limits apply to each tenant separately.");
      config
          .schemaRegistry()
          .ifPresent(registry -> lines.addAll(PolicyFormatter.describeRegistry(registry)));
      List<String> downstreamLines = DownstreamFormatter.describeDownstream(config.downstream());
      if (!downstreamLines.isEmpty()) {
        lines.addAll(List.of("", "Downstream protection, across all tenants:"));
        lines.addAll(downstreamLines);
      }
      for (Policy policy : policies.all()) {
        lines.add("");
        lines.add(
            "Policy \""
                + policy.name()
                + "\", for "
                + PolicyFormatter.describeTenants(policy)
                + ":");
        lines.addAll(PolicyFormatter.describePolicy(policy));
      }
    }
    for (String tenant : tenants) {
      Policies.Match match = policies.findMatch(parseTenant(tenant), plan);
      lines.add("");
      lines.add(
          "Tenant \"%s\" gets policy \"%s\", %s:"
              .formatted(tenant, match.policy().name(), describePolicyMatch(match)));
      lines.addAll(PolicyFormatter.describePolicy(match.policy()));
    }
    out.println(lines.stream().map(ControlCharacterFilter::sanitizeLine).collect(joining("\n")));
  }

  private static Tenant parseTenant(String name) {
    try {
      return Tenant.parseEscapedName(name);
    } catch (IllegalArgumentException e) {
      throw new ConfigurationException("--tenant: " + e.getMessage());
    }
  }

  private static String describePolicyMatch(Policies.Match match) {
    if (match.entry() == null) {
      return match.policy().isDefault() ? "the default" : "by its plan";
    }
    return match.entry().contains("*") ? "by the pattern \"" + match.entry() + "\"" : "by name";
  }
}
