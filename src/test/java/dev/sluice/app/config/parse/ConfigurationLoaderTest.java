package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.KafkaSettings;
import dev.sluice.app.config.TopicNames;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigurationLoaderTest {
  private static final String FULL_YAML =
      """
      name: orders-limiter
      kafka:
        bootstrap.servers: [a:9092, b:9092]
        producer:
          linger.ms: 5
      topics:
        input: orders
        dead_letter: dead
      tenant: ["header:customer", "json:/customer/id"]
      policies:
        - name: internal
          tenants: [007, no, 1e3, 0x1F, müller]
          limits: Unlimited
        - name: enterprise
          tenants: [acme, "ent-*"]
          limits:
            - {rate: 1000/s, burst: 2000}
            - {algorithm: Fixed_Window, rate: 5GiB/h}
            - {algorithm: sliding window, rate: 90000/min, cost: ["json:/in", "json:/out"], default-cost: 1}
          maxAge: 6h
          max-backlog: 1GB
        - name: default
          limits:
            - {algorithm: leakyBucket, rate: 10/s}
          wait-in-place: 500
          excess: Reject
      """;
  private static final String MINIMAL_YAML =
      "topics: {input: in}\npolicies: [{name: default, limits: [{rate: 5/s, burst: 9}]}]\n";

  private static Configuration load(
      byte[] yaml, Map<String, String> environment, Map<String, String> flags) {
    try {
      return new ConfigurationLoader(environment, flags, Map.of())
          .load("f.yaml", new ByteArrayInputStream(yaml));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Configuration load(String yaml, Map<String, String> environment) {
    return load(yaml.getBytes(UTF_8), environment, Map.of());
  }

  private static List<Policy> parsePolicies(Configuration config) {
    return PolicyParser.parse(config.policies(), 1_000_000).all();
  }

  @Test
  void parsesEverySetting() {
    Configuration config = load(FULL_YAML, Map.of());

    assertThat(config.name()).isEqualTo("orders-limiter");
    assertThat(config.kafka().values())
        .isEqualTo(Map.of("bootstrap.servers", "a:9092,b:9092", "producer.linger.ms", "5"));
    assertThat(config.topics())
        .isEqualTo(new TopicNames(List.of("orders"), "{input}-allowed", "orders-retry", "dead"));
    assertThat(config.tenant()).hasToString("header:customer, json:/customer/id");
    assertThat(parsePolicies(config))
        .containsExactly(
            Policy.named("internal").tenants("007", "no", "1e3", "0x1F", "müller").unlimited(),
            Policy.named("enterprise")
                .tenants("acme", "ent-*")
                .maxAge(Duration.ofHours(6))
                .maxBacklog(MaxBacklog.ofBytes(1_000_000_000))
                .limits(
                    Limit.tokenBucket("1000/s", 2000),
                    Limit.fixedWindow("5GiB/h"),
                    Limit.slidingWindow("90000/min")
                        .withCost(Cost.of("json:/in", "json:/out").orElse(1))),
            Policy.named("default")
                .waitInPlace(WaitInPlace.ofEvents(500))
                .excess(Excess.REJECT)
                .limits(Limit.leakyBucket("10/s")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void acceptsBomCrlfAndUtf16(String charset) {
    byte[] fileBytes =
        ("\uFEFF---\n" + FULL_YAML + "---\n")
            .replace("\n", "\r\n")
            .getBytes(Charset.forName(charset));

    assertThat(parsePolicies(load(fileBytes, Map.of(), Map.of())))
        .isEqualTo(parsePolicies(load(FULL_YAML, Map.of())));
  }

  @Test
  void acceptsNoBreakSpacesInSyntax() {
    String yamlWithNoBreakSpaces =
        FULL_YAML.replace("  ", "\u00A0 ").replace(": ", ":\u00A0").replace("- ", "-\u00A0");

    assertThat(parsePolicies(load(yamlWithNoBreakSpaces, Map.of())))
        .isEqualTo(parsePolicies(load(FULL_YAML, Map.of())));
  }

  @Test
  void rejectsNonUnicodeEncoding() {
    assertThatThrownBy(
            () -> load(FULL_YAML.getBytes(Charset.forName("windows-1252")), Map.of(), Map.of()))
        .hasMessageContaining("Save it as UTF-8");
  }

  @Test
  void resolvesAliasesAndMergeKeys() {
    String yaml =
        """
        topics: {input: in}
        policies:
          - name: a
            tenants: [a]
            limits: &shared
              - &limit {rate: &rate 5/s, burst: 7}
          - name: b
            tenants: [b]
            limits: *shared
          - name: c
            tenants: [c]
            limits: [{rate: *rate, burst: 7}]
          - name: default
            limits: [{<<: *limit, burst: 8}]
        """;

    assertThat(parsePolicies(load(yaml, Map.of())))
        .flatMap(Policy::limits)
        .containsExactly(
            Limit.tokenBucket("5/s", 7),
            Limit.tokenBucket("5/s", 7),
            Limit.tokenBucket("5/s", 7),
            Limit.tokenBucket("5/s", 8));
  }

  @Test
  void expandsVariablesWithoutParsingValuesAsYaml() {
    String yaml =
        """
        # ${NOT_SET}
        kafka:
          ssl.key.password: ${SECRET}
          client.id: $${LITERAL}
        topics: {input: ${TOPIC}-v1}
        policies: [{name: default, limits: [{rate: ${RATE:-7/s}}]}]
        """;
    Configuration config = load(yaml, Map.of("TOPIC", "in", "SECRET", "a: #b\"\n${TOPIC}"));

    assertThat(config.kafka().values())
        .containsEntry("ssl.key.password", "a: #b\"\n${TOPIC}")
        .containsEntry("client.id", "${LITERAL}");
    assertThat(config.topics().inputs()).containsExactly("in-v1");
    assertThat(parsePolicies(config).getFirst().limits())
        .containsExactly(Limit.tokenBucket("7/s", 7));
  }

  @Test
  void flagsOverrideVariablesAndVariablesOverrideFile() {
    Map<String, String> environment =
        Map.of("SLUICE_RATE", "6/s", "SLUICE_INPUT", "env", "KAFKA_BOOTSTRAP_SERVERS", "env:1");
    Configuration config =
        load(
            MINIMAL_YAML.getBytes(UTF_8),
            environment,
            Map.of("rate", "7/s", "bootstrap-server", "flag:1"));

    assertThat(config.topics().inputs()).containsExactly("env");
    assertThat(config.kafka().bootstrapServers()).isEqualTo("flag:1");
    assertThat(parsePolicies(config).getFirst().limits())
        .containsExactly(Limit.tokenBucket("7/s", 9));
  }

  @Test
  void ignoresUnrelatedEnvironmentVariables() {
    Map<String, String> environment =
        Map.of(
            "KAFKA_OPTS",
            "-Xmx1g",
            "KAFKA_HEAP_OPTS",
            "-Xmx1g",
            "KAFKA_PORT",
            "tcp://127.0.0.1:9092",
            "SLUICE_PORT",
            "tcp://127.0.0.1:8080",
            "SLUICE_SERVICE_HOST",
            "127.0.0.1",
            "SLUICE_PORT_8080_TCP_PORT",
            "8080",
            "KAFKA_SASL_JAAS_CONFIG",
            "secret",
            "SLUICE_RAET",
            "1/s");
    Configuration config = load(MINIMAL_YAML, environment);

    assertThat(config.kafka().values()).containsOnlyKeys("bootstrap.servers", "sasl.jaas.config");
    assertThat(config.appliedVariables()).containsExactly("KAFKA_SASL_JAAS_CONFIG");
    assertThat(config.warnings())
        .containsExactly("SLUICE_RAET: this variable is ignored. Did you mean SLUICE_RATE?");
  }

  @Test
  void loadsFromFlagsWithoutFile() {
    Configuration config =
        new ConfigurationLoader(Map.of(), Map.of("input", "orders", "rate", "100/s"), Map.of())
            .load(null);

    assertThat(config.name()).isEqualTo("orders-sluice");
    assertThat(config.topics())
        .isEqualTo(
            new TopicNames(List.of("orders"), "{input}-allowed", "orders-retry", "orders-dlt"));
    assertThat(parsePolicies(config))
        .containsExactly(Policy.named("default").limits(Limit.tokenBucket("100/s", 100)));
  }

  @Test
  void usesDefaultInputOnlyIfNoInputIsSet() {
    ConfigurationLoader withoutInput =
        new ConfigurationLoader(Map.of(), Map.of("rate", "1/s"), Map.of());
    ConfigurationLoader withInput =
        new ConfigurationLoader(Map.of("SLUICE_INPUT", "orders"), Map.of("rate", "1/s"), Map.of());

    assertThat(withoutInput.withDefaultInput("fallback").load(null).topics().inputs())
        .containsExactly("fallback");
    assertThat(withInput.withDefaultInput("fallback").load(null).topics().inputs())
        .containsExactly("orders");
  }

  @Test
  void resolvesOneOutputPerInput() {
    Configuration config =
        load(
            MINIMAL_YAML,
            Map.of("SLUICE_NAME", "shop", "SLUICE_INPUT", "a, b", "SLUICE_OUTPUT", "ok.{input}"));

    assertThat(config.topics())
        .isEqualTo(new TopicNames(List.of("a", "b"), "ok.{input}", "shop-retry", "shop-dlt"));
    assertThat(config.topics().getOutputsByInput()).isEqualTo(Map.of("a", "ok.a", "b", "ok.b"));
  }

  @ParameterizedTest
  @CsvSource({"10KB/s, 1000000", "10MB/s, 10000000", "0.5/s, 1", "2.5/s, 2"})
  void defaultBurstAdmitsLargestEvent(String rate, long burst) {
    Configuration config =
        new ConfigurationLoader(Map.of(), Map.of("input", "in", "rate", rate), Map.of()).load(null);

    assertThat(parsePolicies(config).getFirst().limits().getFirst().burst()).isEqualTo(burst);
  }

  @Test
  void redactsEachWordOfSecret() {
    String jaas =
        "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"al\" password=hunter2 pa55-word;";
    KafkaSettings kafka = load(MINIMAL_YAML, Map.of("KAFKA_SASL_JAAS_CONFIG", jaas)).kafka();

    assertThat(
            kafka.redactSecrets(
                "Value not specified for key 'pa55-word' in JAAS config, after hunter2."))
        .isEqualTo("Value not specified for key '[hidden]' in JAAS config, after [hidden].");
    assertThat(kafka.toString()).doesNotContain("hunter2");
  }

  @Test
  void rejectsAliasExpansionDeepNestingAndOversizedFile() {
    StringBuilder exponentialAliases = new StringBuilder("a0: &a0 [x, x, x, x, x, x, x, x, x]\n");
    for (int i = 1; i < 12; i++) {
      exponentialAliases.append(
          "a%d: &a%1$d [%s]\n"
              .formatted(i, String.join(", ", Collections.nCopies(9, "*a" + (i - 1)))));
    }

    assertThatThrownBy(() -> load(exponentialAliases.toString(), Map.of()))
        .isInstanceOf(ConfigurationException.class);
    assertThatThrownBy(() -> load("[".repeat(100_000), Map.of())).hasMessageContaining("nested");
    assertThatThrownBy(() -> load("#".repeat(YamlNodeParser.MAX_BYTES + 1), Map.of()))
        .hasMessageContaining("over 3 MB");
  }

  @Test
  void stripsInvisibleCharactersAroundValues() throws IOException {
    String yaml =
        """
        topics: {input: in}
        tenant: header:customer%s
        policies:
        - {name: denied, tenants: [%sacme%1$s, evil%s], limits: blocked}
        - {name: default, limits: unlimited}
        """
            .formatted("\u200B", "\u200E", "\u00A0");
    Configuration config =
        new ConfigurationLoader(Map.of(), Map.of(), Map.of())
            .load("f", new ByteArrayInputStream(yaml.getBytes(UTF_8)));

    assertThat(config.tenant()).hasToString("header:customer");
    assertThat(PolicyParser.parse(config.policies(), 1).all().getFirst().tenants())
        .containsExactly("acme", "evil");
  }
}
