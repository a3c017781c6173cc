package dev.sluice.app.config.parse;

import dev.sluice.app.config.KafkaConfigKeys;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The names of all settings, by section. The order of {@link #POLICY} and {@link #LIMIT} is the
 * order of the canonical policy YAML, whose digest is stored, so it must not change.
 */
public final class ConfigKeys {
  static final String SCHEMA_REGISTRY = "schema-registry";
  static final String SCHEMA_REGISTRY_LOGIN = "schema-registry-login";

  /** The flag and variable name for the Kafka setting {@code bootstrap.servers}. */
  static final String BOOTSTRAP_SERVER = "bootstrap-server";

  /** The prefix of the flag and variable names for {@link #DOWNSTREAM} and {@link #ADAPT}. */
  static final String DOWNSTREAM_PREFIX = "downstream-";

  static final List<String> TOP_LEVEL =
      List.of(
          "name",
          "kafka",
          "topics",
          "tenant",
          "plan",
          SCHEMA_REGISTRY,
          SCHEMA_REGISTRY_LOGIN,
          "start-from",
          "state-dir",
          "http",
          "http-advertise",
          "timestamp",
          "policies-from",
          "downstream",
          "policies");
  static final List<String> TOPICS = List.of("input", "output", "retry", "dead-letter");
  static final List<String> POLICY =
      List.of(
          "name",
          "tenants",
          "plans",
          "mode",
          "weight",
          "limits",
          "wait-in-place",
          "excess",
          "max-backlog",
          "max-age",
          "max-attempts",
          "on-dead-letter");
  static final List<String> LIMIT =
      List.of("rate", "algorithm", "burst", "cost", "default-cost", "per", "mode");
  static final List<String> DOWNSTREAM =
      List.of(
          "rate",
          "burst",
          "cost",
          "default-cost",
          "warm-up",
          "consumer-group",
          "max-lag",
          "trip",
          "adapt",
          "max-attempts");
  static final List<String> ADAPT =
      List.of("min", "target-lag", "prometheus", "query", "low", "high", "trip");

  /**
   * The settings that only a file can set, because they contain other settings or select a policy.
   */
  private static final Set<String> FILE_ONLY =
      Set.of(
          "kafka",
          "topics",
          "policies",
          "tenants",
          "plans",
          "limits",
          "downstream",
          DOWNSTREAM_PREFIX + "adapt");

  /** Every name that a flag or a {@code SLUICE_} variable can set. */
  public static final List<String> OVERRIDABLE =
      Stream.concat(
              Stream.of(TOP_LEVEL, TOPICS, POLICY, LIMIT, List.of(BOOTSTRAP_SERVER))
                  .flatMap(List::stream),
              Stream.concat(DOWNSTREAM.stream(), ADAPT.stream())
                  .map(name -> DOWNSTREAM_PREFIX + name))
          .filter(name -> !FILE_ONLY.contains(name))
          .distinct()
          .toList();

  private ConfigKeys() {}

  /**
   * Describes the section in which {@code name} is valid. Returns null if it is valid in no
   * section.
   */
  static @Nullable String describeExpectedSection(String name) {
    if (TOP_LEVEL.contains(name)) {
      return "at the top level. Check its indentation";
    }
    if (TOPICS.contains(name)) {
      return "under `topics`";
    }
    if (POLICY.contains(name)) {
      return "in a policy, beside `limits`";
    }
    if (LIMIT.contains(name)) {
      return "in an entry of a policy's `limits`";
    }
    if (ADAPT.contains(name)) {
      return "under `adapt`, in `downstream`";
    }
    if (DOWNSTREAM.contains(name)) {
      return "under `downstream`";
    }
    return KafkaConfigKeys.findDefinition(name) == null ? null : "under `kafka`";
  }
}
