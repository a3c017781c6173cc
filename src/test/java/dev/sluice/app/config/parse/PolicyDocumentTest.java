package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.SourceLocation;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.event.Tenant;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Policy;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PolicyDocumentTest {
  private static PolicyDocument readDocument(String yaml, Map<String, String> environment)
      throws IOException {
    return PolicyDocument.read("f", new ByteArrayInputStream(yaml.getBytes(UTF_8)), environment);
  }

  @Test
  void canonicalFormOmitsFormattingCommentsAndOtherSettings() throws IOException {
    PolicyDocument document =
        readDocument(
            """
            version: 7
            kafka: {sasl.jaas.config: "${INSTANCE_ONLY_SECRET}", ssl.key.password: hunter2}
            policies:
              - {Limits: &fast {burst: 5, rate: "${RATE}"}, name: a, tenants: acme}  # a comment
              - {name: default, limits: [*fast, {mode: shadow, rate: 1/s, cost: [{header: w}, bytes]}]}
            """,
            Map.of("RATE", "9/s"));

    assertThat(document.baseVersion()).isEqualTo(7);
    assertThat(document.policies().yaml())
        .isEqualTo(
            """
            policies:
              - name: a
                tenants: [acme]
                limits:
                  - {rate: 9/s, burst: 5}
              - name: default
                limits:
                  - {rate: 9/s, burst: 5}
                  - {rate: 1/s, cost: ["header:w", bytes], mode: shadow}
            """);
    Policy policy = PolicyParser.parse(document.policies(), 1).all().get(1);
    assertThat(policy.limits()).containsExactly(Limit.tokenBucket("9/s", 5));
    assertThat(policy.shadow().limits()).hasSize(1);
  }

  @Test
  void tenantNamesRoundTripThroughCanonicalForm() {
    AtomicInteger acceptedCount = new AtomicInteger();
    Fuzzer.fuzzText(
        3000,
        List.of(
            "null",
            "007",
            "a: b #c",
            "${HOME}",
            "$${A:-x}",
            "\"it's\\",
            "é\u00A0😀",
            "- ~",
            "a,\u00A0b"),
        name -> {
          Map<String, String> environment = Map.of("NAME", name);
          Fuzzer.tryParse(
                  ConfigurationException.class,
                  () -> {
                    try {
                      return readDocument(
                              "[{name: a, tenants: [\"${NAME}\"], limits: blocked}, {name: b, limits: unlimited}]",
                              environment)
                          .policies();
                    } catch (IOException e) {
                      throw new UncheckedIOException(e);
                    }
                  })
              .ifPresent(text -> {
                assertThat(PolicyParser.parse(text, 1).all().getFirst().tenants())
                    .containsExactly(
                        ValidationErrors.requireScalarText(
                            new ConfigNode.Scalar(SourceLocation.of("f"), name)));
                assertThat(PolicyDocument.parse(text.yaml(), ExtractorCapabilities.ALL).policies())
                    .isEqualTo(text);
                acceptedCount.incrementAndGet();
              });
        });

    assertThat(acceptedCount).hasValueGreaterThan(1500);
  }

  @Test
  @Tag("slow")
  void parsesCanonicalFormLargerThanFileLimit() throws IOException {
    String names = IntStream.range(0, 400_000).mapToObj(Integer::toString).collect(joining(","));
    CanonicalPolicyYaml text =
        readDocument(
                "[{name: a, limits: blocked, tenants: ["
                    + names
                    + "]}, {name: b, limits: unlimited}]",
                Map.of())
            .policies();
    assertThat(text.yaml().length()).isGreaterThan(YamlNodeParser.MAX_BYTES);
    assertThat(PolicyParser.parse(text, 1).findMatch(Tenant.of("399999")).policy().blocked())
        .isTrue();
  }

  @Test
  void requestCannotReadEnvironmentVariables() {
    assertThatThrownBy(() ->
            PolicyDocument.parse(
                "[{name: \"${PATH}\", limits: blocked}]", ExtractorCapabilities.ALL))
        .hasMessageContaining("PATH is not set");
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void overrideKeepsCapacityOfReplacedLimit(Algorithm algorithm) {
    Policy policy =
        Policy.named("p")
            .limits(new Limit(algorithm, Rate.parse("500/min"), 500, Cost.of("header:n")));
    assertThat(
            LimitOverrideParser.parse(
                    LimitOverrideParser.inheritMissingSettings(Map.of("rate", "100/s"), policy), 1)
                .canEverFit(500))
        .isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          500/s     | token-bucket 500/s
          20000/d   | fixed-window 20000/d
          9000/2min | sliding-window 9000/2min of json:/tokens
          1MiB/s    | token-bucket 1MiB/s
          """)
  void overrideInheritsSettingsOfReplacedLimit(String rate, String limit) {
    Policy policy =
        Policy.named("p")
            .limits(
                Limit.tokenBucket("10/s", 20),
                Limit.fixedWindow("1000/d"),
                Limit.slidingWindow("90/min").withCost(Cost.of("json:/tokens").orElse(3)));
    Limit override =
        LimitOverrideParser.parse(
            LimitOverrideParser.inheritMissingSettings(Map.of("rate", rate), policy), 1);
    assertThat(override).hasToString(limit);
    assertThat(policy.withOverride(override).limits())
        .contains(override)
        .hasSize(rate.contains("MiB") ? 4 : 3);
  }
}
