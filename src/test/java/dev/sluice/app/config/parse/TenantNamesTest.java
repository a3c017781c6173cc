package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.NoBreakSpaceNormalizer;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.event.Tenant;
import dev.sluice.fuzz.PropertyRunner;
import dev.sluice.policy.Policies;
import java.nio.ByteBuffer;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.LoaderOptions;

/** Tests that tenant names and patterns survive a round trip through the canonical policy YAML. */
class TenantNamesTest {
  private static final String NO_BREAK_SPACE = Character.toString(0xA0);

  private static Policies publishPolicies(String yaml) {
    CanonicalPolicyYaml canonicalYaml =
        PolicyDocument.parse(yaml, ExtractorCapabilities.ALL).policies();
    assertThat(PolicyDocument.parse(canonicalYaml.yaml(), ExtractorCapabilities.ALL).policies())
        .isEqualTo(canonicalYaml);
    return PolicyParser.parse(canonicalYaml, 1);
  }

  private static Policies blockTenants(String list) {
    return publishPolicies(
        "[{name: a, tenants: [%s], limits: blocked}, {name: b, limits: unlimited}]"
            .formatted(list));
  }

  private static boolean isBlocked(Policies policies, Tenant tenant) {
    return policies.findMatch(tenant).policy().blocked();
  }

  private static Tenant createLongKey(long id) {
    return Tenant.of(ByteBuffer.allocate(Long.BYTES).putLong(id).array());
  }

  @Test
  void escapedBinaryKeyMatchesOnlyThatKey() {
    for (long id = 0; id < 300; id++) {
      String escapedName = createLongKey(id).toEscapedName();
      Policies policies = blockTenants("'" + escapedName.replace("'", "''") + "'");
      assertThat(isBlocked(policies, createLongKey(id))).as(escapedName).isTrue();
      assertThat(isBlocked(policies, createLongKey(id + 1))).as(escapedName).isFalse();
      assertThat(isBlocked(policies, Tenant.of(escapedName))).as(escapedName).isFalse();
    }
  }

  @Test
  void matchesAnyBinaryTenantUpToMaxLength() {
    PropertyRunner.checkProperty(
        200,
        random -> {
          byte[] name = new byte[random.nextInt(1, Tenant.MAX_BYTES)];
          for (int index = 1; index < name.length; index++) {
            name[index] = (byte) random.nextInt(0, 255);
          }
          Tenant tenant = Tenant.of(name);
          assertThat(
                  isBlocked(
                      blockTenants("'" + tenant.toEscapedName().replace("'", "''") + "'"), tenant))
              .isTrue();
        });
  }

  @Test
  void patternSupportsEscapesAndLiteralAsterisk() {
    Policies policies = blockTenants("'\\x00\\x00*\\xc8', 'a\\x2a'");
    assertThat(isBlocked(policies, createLongKey(0x1234c8))).isTrue();
    assertThat(isBlocked(policies, createLongKey(0x1234c9))).isFalse();
    assertThat(isBlocked(policies, Tenant.of("a*"))).isTrue();
    assertThat(isBlocked(policies, Tenant.of("ab"))).isFalse();
  }

  @Test
  void rejectsAliasedTenantInDraftButAcceptsItWhenStored() {
    String yaml =
        """
        - {name: first, tenants: [a], limits: blocked}
        - {name: second, tenants: ['\\x61', "\\uFFFD"], limits: unlimited}
        - {name: default, limits: unlimited}
        """;
    assertThatThrownBy(() -> PolicyDocument.parse(yaml, ExtractorCapabilities.ALL))
        .hasMessageContaining("\"a\" is listed by policies \"first\" and \"second\"");
    assertThat(isBlocked(PolicyParser.parse(new CanonicalPolicyYaml(yaml), 1), Tenant.of("a")))
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"'%s'", "\"%s\""})
  void preservesNoBreakSpacesInQuotedName(String quoting) {
    String name = "😀Acme,_Inc:_a-_b".replace("_", NO_BREAK_SPACE);
    String yaml =
        """
        policies: # it's pasted
          - name: a
            tenants: [x, %s, y]
            limits: blocked
          - {name: b, limits: unlimited}
        """
            .replaceAll("(?m)(?<=^|^ {1,3}|[:,-]) (?!#)", NO_BREAK_SPACE)
            .formatted(quoting.formatted(name));
    assertThat(publishPolicies(yaml).all().getFirst().tenants()).containsExactly("x", name, "y");
    assertThat(isBlocked(publishPolicies(yaml), Tenant.of(name.getBytes(UTF_8)))).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"[", "x"})
  void skipsNormalizationBeyondTokenOrDepthLimit(String repeated) {
    String yaml = "a:" + NO_BREAK_SPACE + repeated.repeat(1_000_000);
    assertThat(
            NoBreakSpaceNormalizer.replaceOutsideQuotedValues(yaml, new LoaderOptions()).charAt(2))
        .isNotEqualTo(' ');
  }

  @Test
  void preservesNoBreakSpacesInBlockScalarAndVariableDefault() {
    String yaml = "a:_>-\n__pass,_word\nb:_\"${UNSET:-x,_y}\"\n".replace("_", NO_BREAK_SPACE);
    ConfigNode.Mapping root =
        (ConfigNode.Mapping) new YamlNodeParser("f", Map.of(), new ValidationErrors()).parse(yaml);
    assertThat(root.entries())
        .extracting(
            entry -> ValidationErrors.requireScalarText(entry.value()).replace(NO_BREAK_SPACE, "_"))
        .containsExactly("pass,_word", "x,_y");
  }
}
