package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Pins the text that is stored in Kafka, hashed into a stored digest, or sent between instances. A
 * change to this text makes an upgraded instance treat an unchanged configuration as changed.
 */
class StoredTextTest {
  private static Configuration loadWithSettings(String settings) throws IOException {
    String yaml =
        """
        topics: {input: in}
        schema-registry: registry:8081
        policies: [{name: default, limits: unlimited}]
        """
            + settings;
    return new ConfigurationLoader(Map.of(), Map.of(), Map.of())
        .load("f", new ByteArrayInputStream(yaml.getBytes(UTF_8)));
  }

  @Test
  void writesEveryPolicySettingInCanonicalOrder() {
    String yaml =
        """
        - onDeadLetter: Pause
          max_attempts: 3
          max-age: 6 h
          max-backlog: 1GB
          excess: Reject
          wait-in-place: 500
          limits:
            - {mode: shadow, per: [header: a, "json:/b"], default-cost: 1, cost: "json:/n",
               burst: 2_000, algorithm: Token_Bucket, rate: 1.5k/s}
          weight: 2.50
          mode: enforce
          plans: gold
          name: all-settings
        - {name: five, tenants: [a, b, c, d, e], limits: Blocked}
        - {name: six, tenants: [f, g, h, i, j, k], limits: {rate: 1/s}}
        - {name: default, limits: unlimited}
        """;

    assertThat(PolicyDocument.parse(yaml, ExtractorCapabilities.ALL).policies().yaml())
        .isEqualTo(
            """
            policies:
              - name: all-settings
                plans: [gold]
                mode: enforce
                weight: 2.50
                limits:
                  - {rate: 1.5k/s, algorithm: Token_Bucket, burst: 2_000, cost: "json:/n", \
            default-cost: 1, per: ["header:a", "json:/b"], mode: shadow}
                wait-in-place: 500
                excess: Reject
                max-backlog: 1GB
                max-age: "6 h"
                max-attempts: 3
                on-dead-letter: Pause
              - name: five
                tenants: [a, b, c, d, e]
                limits: Blocked
              - name: six
                tenants:
                  - f
                  - g
                  - h
                  - i
                  - j
                  - k
                limits:
                  - {rate: 1/s}
              - name: default
                limits: unlimited
            """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          007           | 007
          no            | no
          'Null'        | "Null"
          '-a'          | "-a"
          'ent-*'       | "ent-*"
          ' a b '       | "a b"
          müller        | "müller"
          'a"b\\x00'    | "a\\"b\\\\x00"
          "a\\tb€"      | "a\\u0009b\\u20ac"
          😀            | "\\U0001f600"
          '$${A}'       | "\\x24{A}"
          """)
  void quotesAndEscapesScalars(String input, String expected) {
    String yaml =
        "[{name: a, tenants: [%s], limits: blocked}, {name: b, limits: unlimited}]"
            .formatted(input);

    assertThat(PolicyDocument.parse(yaml, ExtractorCapabilities.ALL).policies().yaml())
        .contains("\n    tenants: [" + expected + "]\n");
  }

  @Test
  void writesVersionNameAndInputBeforePolicies() {
    String yaml =
        "{policies: [{name: d, limits: blocked}], topics: {input: [a, b]}, name: n, version: 7}";

    assertThat(PolicyDocument.parse(yaml, ExtractorCapabilities.ALL).toYaml())
        .isEqualTo(
            """
            version: 7
            name: "n"
            topics: {input: "a"}
            policies:
              - name: d
                limits: blocked
            """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          Key                                 | key
          [{header: a}, All]                  | header:a, all
          'header:a,b ,json: /c,d,key'        | header:a,b, json:/c,d, key
          [avro:/a, protobuf:/b, keyJson:/c]  | avro:/a, protobuf:/b, key-json:/c
          [key_avro:/, key-protobuf:/a~1b]    | key-avro:/, key-protobuf:/a~1b
          """)
  void printsTenantSourcesCanonically(String input, String expected) throws IOException {
    assertThat(loadWithSettings("tenant: " + input).tenant()).hasToString(expected);
  }

  @Test
  void printsCostAndSubkeySourcesCanonically() {
    Limit limit =
        LimitOverrideParser.parse(
            Map.of("rate", "1/s", "cost", "Bytes,header: n,json:/a", "per", "header: a,json:/b"),
            1);

    assertThat(limit)
        .isEqualTo(
            Limit.tokenBucket("1/s", 1)
                .withCost(Cost.of("bytes", "header:n", "json:/a"))
                .per("header:a, json:/b"));
  }

  @Test
  void storesInheritedOverrideSettingsByName() {
    Cost cost = Cost.of("json:/in", "json:/out").orElse(3);
    Policy window = Policy.named("p").limits(Limit.slidingWindow("90/s").withCost(cost));
    Policy bucket = Policy.named("p").limits(Limit.tokenBucket("90/s", 500).withCost(cost));

    assertThat(LimitOverrideParser.inheritMissingSettings(Map.of("rate", "100/s"), window))
        .hasToString(
            "{algorithm=sliding-window, cost=json:/in, json:/out, default-cost=3, rate=100/s}");
    assertThat(LimitOverrideParser.inheritMissingSettings(Map.of("rate", "100/s"), bucket))
        .hasToString("{burst=500, cost=json:/in, json:/out, default-cost=3, rate=100/s}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          tenant: [Key]                     | false
          start-from: latest                | false
          policies-from: file               | false
          name: other                       | true
          kafka: {client.id: other}         | true
          tenant: all                       | true
          plan: header:plan                 | true
          schema-registry-login: user:pass  | true
          state-dir: other                  | true
          http: 9000                        | true
          http-advertise: host:9000         | true
          timestamp: release                | true
          downstream: {rate: 5/s}           | true
          """)
  void requiresRestartOnlyForStartupSettings(String setting, boolean expected) throws IOException {
    assertThat(loadWithSettings("").requiresRestartToApply(loadWithSettings(setting)))
        .isEqualTo(expected);
    assertThat(loadWithSettings(setting).requiresRestartToApply(loadWithSettings(setting)))
        .isFalse();
  }
}
