package dev.sluice.app.config;

import dev.sluice.InternalTopics;
import dev.sluice.app.extract.EventExtractors;
import dev.sluice.app.extract.ExtractorChain;
import dev.sluice.app.httpclient.HttpEndpoint;
import dev.sluice.app.schema.PayloadDecodeException;
import dev.sluice.app.schema.registry.CachingSchemaResolver;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.streams.StreamsConfig;

/**
 * The validated settings of a deployment. Immutable.
 *
 * @param name the Streams {@code application.id}
 * @param plan the sources of an event's plan, or empty if policies cannot list plans
 * @param policies the configured policies, which a live edit may have superseded
 * @param policiesLocked whether live edits are disabled by {@code policies-from: file}
 * @param appliedVariables the names of the environment variables that set a value
 * @param warnings one message for each ignored variable whose name resembles a setting
 */
public record Configuration(
    String name,
    KafkaSettings kafka,
    TopicNames topics,
    ExtractorChain tenant,
    Optional<ExtractorChain> plan,
    Optional<HttpEndpoint> schemaRegistry,
    StartPosition startFrom,
    Path stateDir,
    Optional<HttpAddress> http,
    Optional<HttpAddress> httpAdvertise,
    boolean stampWithReleaseTime,
    DownstreamSettings downstream,
    CanonicalPolicyYaml policies,
    boolean policiesLocked,
    List<String> appliedVariables,
    List<String> warnings) {

  /** The name of the app's limiter, which is part of every internal topic name. */
  public static final String LIMITER_NAME = "limiter";

  public ExtractorCapabilities getExtractorCapabilities() {
    return new ExtractorCapabilities(plan.isPresent(), schemaRegistry.isPresent());
  }

  public InternalTopics getInternalTopics() {
    return InternalTopics.of(name, LIMITER_NAME);
  }

  /** Creates extractors with a schema cache of their own. A process needs only one instance. */
  public EventExtractors createExtractors(Consumer<PayloadDecodeException> decodeErrorListener) {
    return new EventExtractors(
        tenant, plan, new CachingSchemaResolver(schemaRegistry), decodeErrorListener);
  }

  /**
   * Whether {@code other} differs in a setting that takes effect only at a restart. That is every
   * setting except the policies, {@code policies-from} and {@code start-from}.
   */
  public boolean requiresRestartToApply(Configuration other) {
    return !other.equals(withPoliciesOf(kafka, stateDir, other.startFrom, other));
  }

  /** Returns this configuration for an embedded broker, with a temporary state directory. */
  public Configuration withEmbeddedBroker(String bootstrapServers, Path temporaryStateDir) {
    Map<String, String> kafkaValues = new HashMap<>(kafka.values());
    kafkaValues.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, bootstrapServers);
    return withPoliciesOf(
        new KafkaSettings(kafkaValues),
        temporaryStateDir,
        StartPosition.EarliestOrLatest.EARLIEST,
        this);
  }

  /**
   * Returns a copy of this configuration that has the policies and the load diagnostics of {@code
   * reloadedConfig}.
   */
  private Configuration withPoliciesOf(
      KafkaSettings newKafka,
      Path newStateDir,
      StartPosition newStartFrom,
      Configuration reloadedConfig) {
    return new Configuration(
        name,
        newKafka,
        topics,
        tenant,
        plan,
        schemaRegistry,
        newStartFrom,
        newStateDir,
        http,
        httpAdvertise,
        stampWithReleaseTime,
        downstream,
        reloadedConfig.policies,
        reloadedConfig.policiesLocked,
        reloadedConfig.appliedVariables,
        reloadedConfig.warnings);
  }
}
