package dev.sluice.app.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.deadletter.RedriveService;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArgumentParserTest {
  private static ApiRequest<?> parseBody(ApiOperation operation, String body) {
    return ArgumentParser.parseBody(operation, body.getBytes(UTF_8));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          null                                           | must be a JSON object
          {} {}                                          | not JSON
          {"tenant": null}                               | tenant is null
          {"dryrun": null}                               | "dryrun" is not an argument
          {"dryRun": true, "dryRun": false}              | Duplicate field
          {"dryRun": 1}                                  | dryRun takes one of
          {"dryRun": []}                                 | dryRun takes one string
          {"tenant": true}                               | tenant takes one string
          {"tenant": 1.10}                               | tenant takes one string
          {"tenant": "\\ud800"}                          | unpaired surrogate
          {"cursor": []}                                 | cursor must
          {"cursor": {}}                                 | cursor must
          {"cursor": {"next": [0], "end": [null]}}       | cursor must
          {"cursor": {"next": [0], "end": [1.5]}}        | cursor must
          {"cursor": {"next": [0], "end": ["1"]}}        | cursor must
          {"cursor": {"next": [0], "end": [1], "a": 1}}  | cursor must
          """)
  void rejectsAnAmbiguousBody(String body, String expectedMessage) {
    assertThatThrownBy(() -> parseBody(ApiOperation.REDRIVE, body))
        .isInstanceOf(RequestRejectedException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void rejectsMalformedUtf8AndLongValues() {
    byte[] body = "{\"tenant\": \"?\"}".getBytes(UTF_8);
    body[12] = (byte) 0xFF;
    assertThatThrownBy(() -> ArgumentParser.parseBody(ApiOperation.PAUSE, body))
        .hasMessageContaining("not UTF-8");
    assertThatThrownBy(() ->
            parseBody(
                ApiOperation.OVERRIDE,
                "{\"tenant\": \"a\", \"for\": \"1h\", \"rate\": \"" + "1".repeat(257) + "\"}"))
        .hasMessage("rate has 257 characters, and the maximum is 256");
  }

  @Test
  void acceptsAByteOrderMarkAnEmptyTenantAndAnIntegerBurst() {
    assertThat(
            parseBody(
                ApiOperation.OVERRIDE,
                "\uFEFF{\"tenant\": \"\", \"rate\": \"5/s\", \"burst\": 5, \"for\": \"1h\", \"by\": \"😀\"}"))
        .isEqualTo(new ApiRequest.OverrideLimit("", "5/s", "5", null, null, "1h", "😀"));
  }

  @Test
  void bindsBooleansAndDefaultsThemToFalse() {
    assertThat(
            parseBody(
                ApiOperation.REDRIVE,
                "{\"dryRun\": true, \"cursor\": {\"next\": [0], \"end\": [1]}}"))
        .isEqualTo(
            new ApiRequest.RedriveDeadLetters(
                null,
                null,
                true,
                new RedriveService.PartitionOffsetCursor(List.of(0L), List.of(1L)),
                null));
    assertThat(parseBody(ApiOperation.REDRIVE, "{}"))
        .isEqualTo(new ApiRequest.RedriveDeadLetters(null, null, false, null, null));
  }

  @Test
  void bindsIntegersAndBooleansFromQueryStrings() {
    assertThat(
            ArgumentParser.parseQuery(
                ApiOperation.TENANTS, Map.of("paused", List.of("TRUE"), "limit", List.of("7"))))
        .isEqualTo(new ApiRequest.ListTenants(null, null, true, 7L));
    assertThat(ArgumentParser.parseQuery(ApiOperation.HISTORY, Map.of()))
        .isEqualTo(new ApiRequest.GetPolicyHistory());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PAUSE    | {}                                        | tenant is missing
          APPLY    | {"dryRun": true}                          | yaml is missing
          OVERRIDE | {"tenant": "a", "rate": "5/s"}            | for is missing
          OVERRIDE | {"duration": "1h"}                        | Use: tenant, rate, burst, algorithm, cost, for, by
          HISTORY  | {"version": 1}                            | Use: none
          PAUSE    | {"tenant": {"name": "a"}}                 | tenant takes one string
          ROLLBACK | {"version": 1.5}                          | version takes one string or integer
          ROLLBACK | {"version": ""}                           | version takes an integer
          ROLLBACK | {"ifVersion": 9223372036854775808}        | ifVersion takes an integer
          """)
  void rejectsAMissingOrMistypedArgumentByName(
      ApiOperation operation, String body, String expectedMessage) {
    assertThatThrownBy(() -> parseBody(operation, body))
        .isInstanceOf(RequestRejectedException.class)
        .hasMessageContaining(expectedMessage);
  }

  @Test
  void rejectsARepeatedQueryParameter() {
    assertThatThrownBy(() ->
            ArgumentParser.parseQuery(ApiOperation.TENANT, Map.of("tenant", List.of("a", "b"))))
        .hasMessageContaining("has 2 values");
  }
}
