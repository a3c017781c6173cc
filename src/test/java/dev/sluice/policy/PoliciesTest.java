package dev.sluice.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PoliciesTest {
  private static final Policies POLICIES =
      Policies.of(
          Policy.named("first").tenants("ent-*", "*-eu", "a*b*b", "x.y?").unlimited(),
          Policy.named("second").tenants("ent-eu-*", "ent-gold", "ü*").unlimited(),
          Policy.named("default").blocked());

  @ParameterizedTest
  @CsvSource({
    "ent-gold, second", "ent-eu-1, first", "ent-, first", "shop-eu, first", "über, second",
        "ent, default",
    "Ent-1, default", "abb, first", "aXbYb, first", "ab, default", "x.y?, first", "xzy1, default"
  })
  void prefersExactNameThenFirstMatchingPattern(String tenant, String expectedPolicy) {
    assertThat(POLICIES.findMatch(Tenant.of(tenant)).policy().name()).isEqualTo(expectedPolicy);
  }

  @Test
  void matchesPatternsLikeRegularExpressions() {
    Random random = new Random(1);
    for (int i = 0; i < 20_000; i++) {
      String pattern = generateWord(random, "ab*") + "*" + generateWord(random, "ab*");
      String name = generateWord(random, "ab") + generateWord(random, "ab");

      assertThat(new TenantPattern(pattern).matches(Tenant.of(name)))
          .as("%s on %s", pattern, name)
          .isEqualTo(name.matches(pattern.replace("*", ".*")));
    }
  }

  @Test
  void patternIndexMatchesLinearSearch() {
    Random random = new Random(2);
    for (int i = 0; i < 5000; i++) {
      List<TenantPattern> patterns =
          Stream.generate(() ->
                  new TenantPattern(
                      generateWord(random, "ab*") + "*" + generateWord(random, "abü")))
              .limit(12)
              .toList();
      PatternIndex index = new PatternIndex();
      patterns.forEach(index::add);
      Tenant tenant = Tenant.of(generateWord(random, "ab") + generateWord(random, "abü"));

      assertThat(index.findFirstMatch(tenant))
          .isEqualTo(
              IntStream.range(0, patterns.size())
                  .filter(patternIndex -> patterns.get(patternIndex).matches(tenant))
                  .findFirst()
                  .orElse(PatternIndex.NO_MATCH));
    }
  }

  private static String generateWord(Random random, String alphabet) {
    return random
        .ints(random.nextInt(5), 0, alphabet.length())
        .mapToObj(i -> alphabet.substring(i, i + 1))
        .collect(joining());
  }

  @Test
  void distinguishesBinaryNamesWithSameUtf8Decoding() {
    Tenant firstTenant = Tenant.of(new byte[] {(byte) 0xFE});
    Tenant secondTenant = Tenant.of(new byte[] {(byte) 0xFF});

    assertThat(firstTenant).isNotEqualTo(secondTenant);
    assertThat(firstTenant + " " + secondTenant).isEqualTo("\\xfe \\xff");
  }
}
