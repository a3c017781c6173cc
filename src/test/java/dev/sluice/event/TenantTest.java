package dev.sluice.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.fuzz.Fuzzer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TenantTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "acme|acme",
        "' a b'|\\x20a b",
        "Müller 東京|Müller 東京",
        "DOMAIN\\user|DOMAIN\\user",
        "a\\x41|a\\x5cx41",
        "a\u001b[2J|a\\x1b[2J",
        "a\u202Eb|a\\xe2\\x80\\xaeb"
      })
  @SuppressWarnings({"UnicodeDirectionalityCharacters", "UnicodeEscape"})
  void escapesOnlyAmbiguousNames(String name, String expectedName) {
    assertThat(Tenant.of(name).toEscapedName()).isEqualTo(expectedName);
  }

  @Test
  void roundTripsEscapedName() {
    Fuzzer.fuzzBytes(
        50_000,
        List.of("a\\x41\\$1".getBytes(UTF_8), "é\\x5c".getBytes(UTF_8), new byte[] {0, -1, 'x'}),
        name -> {
          assertThat(Tenant.parseEscapedName(Tenant.of(name).toEscapedName()).bytes())
              .isEqualTo(name);
        });
  }

  @Test
  void rejectsNameWithReplacementCharacter() {
    assertThatThrownBy(() ->
            Tenant.parseEscapedName(
                new String("müller".getBytes(UTF_8), StandardCharsets.US_ASCII)))
        .hasMessageContaining("UTF-8 locale");
  }
}
