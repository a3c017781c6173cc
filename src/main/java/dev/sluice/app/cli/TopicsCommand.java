package dev.sluice.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.api.ApiJson;
import dev.sluice.app.provision.ClusterRequirements;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "topics",
    description = {
      "Print a script that creates every topic and ACL of a deployment, for a cluster where Sluice lacks permission to create them.",
      "It reads the input's settings, and changes nothing."
    })
final class TopicsCommand implements Runnable {

  /** The settings that affect the required topics and ACLs. */
  static final Set<SettingFlag> SETTING_FLAGS =
      Set.of(
          SettingFlag.BOOTSTRAP_SERVER,
          SettingFlag.INPUT,
          SettingFlag.OUTPUT,
          SettingFlag.RETRY,
          SettingFlag.DEAD_LETTER,
          SettingFlag.NAME,
          SettingFlag.START_FROM,
          SettingFlag.DOWNSTREAM_RATE,
          SettingFlag.DOWNSTREAM_BURST);

  @Spec private @Nullable CommandSpec spec;
  @Mixin private ConfigOptions configOptions = new ConfigOptions();

  @Option(
      names = "--principal",
      paramLabel = "NAME",
      description = "The Kafka principal that Sluice runs as. Default: User:sluice.")
  private String principal = "User:sluice";

  @Option(
      names = "--handover",
      paramLabel = "GROUP",
      description = "Also allow `sluice drain --handover` to this group. May be repeated.")
  private List<String> handoverGroups = new ArrayList<>();

  @Option(names = "--json", description = "Print the topics and ACLs as JSON.")
  private boolean json;

  @Override
  public void run() {
    Logging.configureLevels("error", "off");
    ClusterRequirements requirements =
        ClusterRequirements.fetchRequirements(
            configOptions.createLoader().loadWithoutPolicies(configOptions.getFile()),
            handoverGroups);
    PrintWriter out = requireNonNull(spec).commandLine().getOut();
    if (json) {
      out.println(new String(ApiJson.toBytes(requirements), UTF_8));
      return;
    }
    out.println("#!/bin/sh");
    out.println(
        "# Run this with the options of Kafka's tools: --bootstrap-server, and --command-config if need be.");
    out.println("set -e");
    requirements.topics().forEach(topic -> out.println("\n" + formatCreateTopicCommand(topic)));
    out.println();
    requirements.acls().forEach(acl -> out.println(formatAddAclCommand(acl)));
  }

  private static String formatCreateTopicCommand(ClusterRequirements.Topic topic) {
    String replicas = topic.replicas() > 0 ? " --replication-factor " + topic.replicas() : "";
    return "kafka-topics.sh \"$@\" --create --if-not-exists --topic %s --partitions %s%s"
            .formatted(quoteForShell(topic.name()), topic.partitions(), replicas)
        + topic.settings().entrySet().stream()
            .map(setting ->
                " \\\n  --config " + quoteForShell(setting.getKey() + "=" + setting.getValue()))
            .collect(joining());
  }

  private String formatAddAclCommand(ClusterRequirements.Acl acl) {
    return "kafka-acls.sh \"$@\" --add --allow-principal %s --%s %s%s --operation %s"
        .formatted(
            quoteForShell(principal.contains(":") ? principal : "User:" + principal),
            acl.resource(),
            quoteForShell(acl.name()),
            acl.prefixed() ? " --resource-pattern-type prefixed" : "",
            String.join(" --operation ", acl.operations()));
  }

  /** Quotes {@code text} as a single POSIX shell argument. */
  static String quoteForShell(String text) {
    return text.matches("[\\w.:=,@/-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }
}
