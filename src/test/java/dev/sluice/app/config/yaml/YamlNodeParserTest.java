package dev.sluice.app.config.yaml;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigurationException;
import java.io.ByteArrayInputStream;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class YamlNodeParserTest {
  /** Gives a request a budget of 1 MiB. */
  private static final long SMALL_HEAP_BYTES = 4 << 20;

  private static YamlNodeParser createParser() {
    return new YamlNodeParser("f", Map.of(), new ValidationErrors());
  }

  private static ConfigNode parseInSmallHeap(String yaml) {
    return createParser().parse(yaml, ParseBudget.forRequest(SMALL_HEAP_BYTES));
  }

  private static String formatNode(ConfigNode node) {
    return switch (node) {
      case ConfigNode.Scalar scalar -> scalar.text() == null ? "-" : "(" + scalar.text() + ")";
      case ConfigNode.Sequence list ->
          list.items().stream().map(YamlNodeParserTest::formatNode).collect(joining(" ", "[", "]"));
      case ConfigNode.Mapping mapping ->
          mapping.entries().stream()
              .map(entry -> entry.key() + formatNode(entry.value()))
              .collect(joining(" ", "{", "}"));
    };
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          [007, no, 1_000, 2024-01-02, '', ~, null, 'null']  | [(007) (no) (1_000) (2024-01-02) () - - (null)]
          [<<, '<<', !!str null, !!java.io.File a]           | [(<<) (<<) (null) (a)]
          {a: 1, a: 2, null: 3, b: }                         | {a(1) a(2) null(3) b-}
          [&x {a: 1, b: 1}, {b: 2, <<: *x}]                  | [{a(1) b(1)} {b(2) a(1)}]
          [&x {a: 1}, &y {<<: *x, a: 2}, {<<: *y}]           | [{a(1)} {a(2)} {a(2)}]
          [&x {a: 1}, &y {a: 2, b: 2}, {<<: [*x, *y]}]       | [{a(1)} {a(2) b(2)} {a(1) b(2)}]
          """)
  void keepsScalarTextAndResolvesMergeKeys(String yaml, String expected) {
    assertThat(formatNode(createParser().parse(yaml))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          &x {<<: *x}          | f:1:5: `<<` takes a mapping
          &x {a: {<<: [*x]}}   | f:1:9: `<<` takes a mapping
          {<<: hunter2}        | f:1:2: `<<` takes a mapping
          &x [*x]              | f:1:1: is nested over 16 levels deep
          a: {{hunter2}}       | f:1:5: a key must be a scalar
          a: *hunter2          | f:1:4: not valid YAML: * refers to an anchor that does not exist
          a: "hunter2          | f:1:12: not valid YAML: found unexpected end of stream
          a: !<%20> hunter2    | f: not valid YAML
          """)
  void reportsInvalidDocumentWithoutQuotingValues(String yaml, String expectedPrefix) {
    assertThatThrownBy(() -> createParser().parse(yaml))
        .isInstanceOf(ConfigurationException.class)
        .hasMessageStartingWith(expectedPrefix)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void reportsLocationOfControlCharacter() {
    assertThatThrownBy(() -> createParser().parse("a: b\nc: d\u0007"))
        .hasMessageStartingWith("f:2:5: not valid YAML: the character U+0007");
  }

  @Test
  void rejectsUtf16WithoutByteOrderMark() {
    assertThatThrownBy(
            () -> createParser().parse(new ByteArrayInputStream("a: b".getBytes(UTF_16LE))))
        .hasMessageContaining("save the file as UTF-8");
  }

  @Test
  void acceptsManyAliasesOfOneCollection() {
    assertThat(createParser().parse("[&x [a]" + ", *x".repeat(1000) + "]").asList()).hasSize(1001);
  }

  @Test
  void chargesNodesOnceAndAliasedNodesPerCopy() {
    String list = "&x [" + "a,".repeat(4000) + "]";

    assertThat(parseInSmallHeap(list).asList()).hasSize(4000);
    assertThatThrownBy(() -> parseInSmallHeap("[" + list + ", *x]"))
        .hasMessageContaining("MB of heap");
    assertThatThrownBy(() -> parseInSmallHeap("[" + "a,".repeat(6000) + "]"))
        .hasMessageContaining("MB of heap");
  }

  @Test
  void limitsEntriesCopiedByMergeKeys() {
    String mapping =
        IntStream.range(0, 2000).mapToObj(i -> i + ": a").collect(joining(", ", "{", "}"));

    assertThatThrownBy(
            () -> createParser().parse("[&x " + mapping + ", {<<: [" + "*x,".repeat(1000) + "]}]"))
        .hasMessageContaining("over 1500000 nodes");
  }
}
