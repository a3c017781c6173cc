package dev.sluice.app.config.parse;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.DownstreamSettings;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.HttpAddress;
import dev.sluice.app.config.InputFiles;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.StartPosition;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.SourceLocation;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.app.extract.ExtractorChain;
import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.event.TopicLimits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.streams.StreamsConfig;
import org.jspecify.annotations.Nullable;

/**
 * Loads a {@link Configuration}. Flags override environment variables, which override the file.
 *
 * @param flags values by flag name, without the leading dashes
 * @param kafkaFlags Kafka settings from the command line
 * @param defaultInput the input topic to use if none is configured, or null to require an input
 */
public record ConfigurationLoader(
    Map<String, String> environment,
    Map<String, String> flags,
    Map<String, String> kafkaFlags,
    @Nullable String defaultInput) {

  private static final Path DEFAULT_STATE_DIR = Path.of("sluice-state");

  private enum TimestampMode {
    KEEP,
    RELEASE
  }

  private enum PolicySource {
    TOPIC,
    FILE
  }

  public ConfigurationLoader(
      Map<String, String> environment, Map<String, String> flags, Map<String, String> kafkaFlags) {
    this(environment, flags, kafkaFlags, null);
  }

  public ConfigurationLoader withDefaultInput(String topic) {
    return new ConfigurationLoader(environment, flags, kafkaFlags, topic);
  }

  /**
   * Like {@link #load(Path)}, but neither validates nor returns the policies. For commands that
   * only connect to a deployment.
   */
  public Configuration loadWithoutPolicies(@Nullable Path file) {
    return load(file, false);
  }

  /**
   * Loads {@code file}, or only the variables and flags if {@code file} is null.
   *
   * @throws ConfigurationException with all validation errors
   */
  public Configuration load(@Nullable Path file) {
    return load(file, true);
  }

  private Configuration load(@Nullable Path file, boolean withPolicies) {
    return file == null
        ? parseRoot(
            ConfigNode.Mapping.empty(SourceLocation.of("sluice")),
            withPolicies,
            new ValidationErrors())
        : InputFiles.readFile(file, input -> load(file.toString(), input, withPolicies));
  }

  /** Loads {@code yaml}, which error messages identify as {@code sourceName}. */
  public Configuration load(String sourceName, InputStream yaml) throws IOException {
    return load(sourceName, yaml, true);
  }

  private Configuration load(String sourceName, InputStream yaml, boolean withPolicies)
      throws IOException {
    ValidationErrors errors = new ValidationErrors();
    ConfigNode root = new YamlNodeParser(sourceName, environment, errors).parse(yaml);
    if (root instanceof ConfigNode.Mapping mapping) {
      return parseRoot(mapping, withPolicies, errors);
    }
    if (root.hasNoValue()) {
      return parseRoot(
          ConfigNode.Mapping.empty(SourceLocation.of(sourceName)), withPolicies, errors);
    }
    errors.addError(
        root.location(), "the file must contain settings such as `topics:` and `policies:`");
    throw errors.toException();
  }

  private Configuration parseRoot(
      ConfigNode.Mapping root, boolean withPolicies, ValidationErrors errors) {
    KafkaConfigParser kafkaParser = new KafkaConfigParser(errors);
    kafkaParser.addSection(getSectionOrEmpty(root.getValueByKey("kafka"), root), "");
    EnvAndFlagOverlay overlay = new EnvAndFlagOverlay(root, kafkaParser, errors);
    overlay.applyVariables(environment);
    overlay.applyFlags(flags, kafkaFlags);
    if (defaultInput != null) {
      overlay.applyDefaultInput(defaultInput);
    }
    copyStreamsSettingIfUnset(
        root, "name", kafkaParser.removeSetting(StreamsConfig.APPLICATION_ID_CONFIG));
    copyStreamsSettingIfUnset(
        root, "state-dir", kafkaParser.removeSetting(StreamsConfig.STATE_DIR_CONFIG));

    ConfigSection topSection =
        new ConfigSection(root, "the top level", ConfigKeys.TOP_LEVEL, errors);
    TopicsConfigParser topicsParser =
        new TopicsConfigParser(
            getSectionOrEmpty(topSection.getSetting("topics"), root),
            topSection.getSetting("name"),
            errors);
    TopicNames topics = topicsParser.parseTopicNames();
    KafkaSettings kafkaSettings = kafkaParser.parseSettings();
    Optional<HttpEndpoint> registryEndpoint = RegistryConfigParser.parseEndpoint(topSection);
    ExtractorCapabilities capabilities =
        new ExtractorCapabilities(
            topSection.hasSetting("plan"), topSection.hasSetting(ConfigKeys.SCHEMA_REGISTRY));
    ExtractorSpecParser sourceParser = new ExtractorSpecParser(capabilities, errors);
    ExtractorChain tenant = sourceParser.parseTenantSources(topSection.getSetting("tenant"));
    ConfigNode startNode = topSection.getSetting("start-from");
    StartPosition startFrom =
        startNode == null
            ? null
            : errors.parseScalar(
                ExtractorSpecParser.collapseToScalar(startNode),
                "start-from",
                text -> StartPosition.parse(text, topicsParser.getDeploymentName()));
    Path stateDir = topSection.parseSetting("state-dir", ConfigurationLoader::parsePath);
    Optional<HttpAddress> http =
        topSection.hasSetting("http")
            ? topSection.parseSetting("http", HttpAddress::parse)
            : Optional.of(HttpAddress.DEFAULT);
    TimestampMode timestamp =
        topSection.parseSetting(
            "timestamp", text -> NameMatcher.parseEnum(text, TimestampMode.values()));
    Optional<HttpAddress> advertisedAddress =
        topSection.parseSetting("http-advertise", HttpAddress::parse);
    Optional<ExtractorChain> plan =
        sourceParser.parseOptionalSources(topSection.getSetting("plan"), "plan");
    PolicySource policySource =
        topSection.parseSetting(
            "policies-from", text -> NameMatcher.parseEnum(text, PolicySource.values()));
    ConfigNode policies =
        withPolicies
            ? topSection.reportIfMissing(
                "policies", "there is no limit. Add `policies`, or pass --rate 100/s")
            : null;
    if (policies != null) {
      new PolicyParser(TopicLimits.DEFAULT_MAX_MESSAGE_BYTES, capabilities, errors)
          .validateNewPolicies(policies);
    }
    DownstreamSettings downstream =
        new DownstreamConfigParser(
                getSectionOrEmpty(topSection.getSetting("downstream"), root), capabilities, errors)
            .parseSettings(topicsParser.getDeploymentName());
    errors.throwIfAnyErrors();
    return new Configuration(
        topicsParser.getDeploymentName(),
        kafkaSettings,
        topics,
        tenant,
        plan,
        registryEndpoint,
        startFrom == null ? StartPosition.EarliestOrLatest.EARLIEST : startFrom,
        stateDir == null ? DEFAULT_STATE_DIR : stateDir,
        requireNonNull(http),
        advertisedAddress == null ? Optional.empty() : advertisedAddress,
        timestamp == TimestampMode.RELEASE,
        downstream,
        policies == null ? new CanonicalPolicyYaml("") : PolicyWriter.write(policies),
        policySource == PolicySource.FILE,
        overlay.getAppliedVariables(),
        errors.getWarnings());
  }

  private static ConfigNode getSectionOrEmpty(@Nullable ConfigNode section, ConfigNode root) {
    return section == null
        ? ConfigNode.Mapping.empty(SourceLocation.of(root.location().source()))
        : section;
  }

  /**
   * Uses the value of the Kafka setting {@code streamsSetting} for Sluice's equivalent setting
   * {@code name}, unless {@code name} is set.
   */
  private static void copyStreamsSettingIfUnset(
      ConfigNode.Mapping root, String name, @Nullable ConfigNode streamsSetting) {
    if (streamsSetting != null && root.getValueByKey(name) == null) {
      root.setValueByKey(name, streamsSetting);
    }
  }

  private static Path parsePath(String text) {
    YamlNodeParser.rejectEscapedPath(text);
    return text.startsWith("~/")
        ? Path.of(System.getProperty("user.home"), text.substring(2))
        : Path.of(text);
  }
}
