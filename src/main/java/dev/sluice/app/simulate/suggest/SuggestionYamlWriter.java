package dev.sluice.app.simulate.suggest;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.StartPosition;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.config.parse.PolicyDocument;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.DumperOptions.FlowStyle;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;

/** Writes suggested limits as a YAML configuration. */
final class SuggestionYamlWriter {
  private SuggestionYamlWriter() {}

  /**
   * Builds the policies as JSON, which is valid YAML, and has the policy parser validate and format
   * them.
   */
  static CanonicalPolicyYaml writePolicies(PolicyTierAssignment tiers, RateGrid grid) {
    ArrayNode policies = JsonNodeFactory.instance.arrayNode();
    tiers
        .tenantsByGridIndex()
        .descendingMap()
        .forEach((gridIndex, tenants) -> {
          ObjectNode policy = policies.addObject().put("name", "tier-" + policies.size());
          tenants.forEach(policy.putArray("tenants")::add);
          addLimit(policy, grid, gridIndex);
        });
    addLimit(policies.addObject().put("name", "default"), grid, tiers.defaultGridIndex());
    return PolicyDocument.parse(policies.toString(), ExtractorCapabilities.ALL).policies();
  }

  private static void addLimit(ObjectNode policy, RateGrid grid, int gridIndex) {
    Limit limit = grid.createLimit(gridIndex);
    ObjectNode limitNode =
        policy.putArray("limits").addObject().put("rate", limit.rate().toString());
    if (limit.algorithm() != Algorithm.TOKEN_BUCKET) {
      limitNode.put("algorithm", limit.algorithm().toString());
    }
    if (grid.requiresExplicitBurst(limit)) {
      limitNode.put("burst", limit.burst());
    }
    if (!limit.cost().equals(Limit.getDefaultCost(limit.rate()))) {
      limit.cost().sources().forEach(limitNode.putArray("cost")::add);
      limit.cost().whenMissing().ifPresent(amount -> limitNode.put("default-cost", amount));
    }
    if (limit.per() != null) {
      limitNode.put("per", limit.per());
    }
  }

  /**
   * Returns a complete configuration. It keeps the settings of {@code config} that identify the
   * deployment, its topics and its tenants, and omits those that may contain secrets.
   */
  static String writeConfiguration(
      CanonicalPolicyYaml policies, Configuration config, long maxDelayMs) {
    Map<String, String> settings = new LinkedHashMap<>();
    List<String> inputs = config.topics().inputs();
    if (inputs.size() > 1
        || !config.name().equals(TopicNames.getDefaultDeploymentName(inputs.getFirst()))) {
      settings.put("name", config.name());
    }
    if (config.startFrom() != StartPosition.EarliestOrLatest.EARLIEST) {
      settings.put("start-from", config.startFrom().toString());
    }
    if (config.stampWithReleaseTime()) {
      settings.put("timestamp", "release");
    }
    config
        .schemaRegistry()
        .ifPresent(registry -> settings.put("schema-registry", registry.baseUrl()));
    settings.put("tenant", config.tenant().toString());
    List<NodeTuple> entries = new ArrayList<>();
    entries.add(
        createEntry(
            "topics",
            new MappingNode(Tag.MAP, toEntries(collectTopicSettings(config)), FlowStyle.FLOW)));
    entries.addAll(toEntries(settings));
    String headerComment =
        """
        # The lowest limits that keep each tenant's p99 delay under %s on the replayed traffic.
        # They have no headroom for growth. A tenant that was not in the trace gets the default policy.
        # Add your own kafka, downstream, http, state-dir, policies-from and credentials, if you have them.
        """
            .formatted(UnitParser.formatMillis(maxDelayMs));
    return headerComment
        + emitYaml(new MappingNode(Tag.MAP, entries, FlowStyle.BLOCK))
        + policies.yaml();
  }

  /** Returns the {@code topics} section, without the topics that have their default names. */
  private static Map<String, String> collectTopicSettings(Configuration config) {
    TopicNames topics = config.topics();
    TopicNames defaultTopics = TopicNames.createDefaults(topics.inputs(), config.name());
    Map<String, String> topicSettings = new LinkedHashMap<>();
    topicSettings.put("input", String.join(",", topics.inputs()));
    topicSettings.put("output", topics.output());
    topicSettings.put("retry", topics.retry());
    topicSettings.put("dead-letter", topics.deadLetter());
    topicSettings.remove("output", defaultTopics.output());
    topicSettings.remove("retry", defaultTopics.retry());
    topicSettings.remove("dead-letter", defaultTopics.deadLetter());
    return topicSettings;
  }

  private static List<NodeTuple> toEntries(Map<String, String> settings) {
    return settings.entrySet().stream()
        .map(setting ->
            createEntry(
                setting.getKey(), createScalar(setting.getValue(), ScalarStyle.DOUBLE_QUOTED)))
        .toList();
  }

  private static NodeTuple createEntry(String key, Node value) {
    return new NodeTuple(createScalar(key, ScalarStyle.PLAIN), value);
  }

  private static Node createScalar(String text, ScalarStyle style) {
    return new ScalarNode(Tag.STR, text, null, null, style);
  }

  private static String emitYaml(Node root) {
    DumperOptions options = new DumperOptions();
    options.setSplitLines(false);
    StringWriter yaml = new StringWriter();
    new Yaml(options).serialize(root, yaml);
    return yaml.toString();
  }
}
