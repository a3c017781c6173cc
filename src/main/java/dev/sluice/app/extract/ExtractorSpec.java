package dev.sluice.app.extract;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.app.schema.FieldPath;
import java.util.ArrayList;
import java.util.List;

/**
 * One source of an event's tenant, plan, subkey or cost, such as {@code header:customer}. {@link
 * #toString} returns the canonical form, which is stored in Kafka and passed to the library.
 *
 * @param argument the header name or JSON Pointer, or empty if {@code kind} requires no argument
 */
public record ExtractorSpec(ExtractorKind kind, String argument) {
  /** Throws {@link IllegalArgumentException} if the JSON Pointer of a field is invalid. */
  public ExtractorSpec {
    if (kind.isField()) {
      JsonPointer pointer = JsonFieldExtractor.compilePointer(argument);
      if (kind.requiresSchemaRegistry()) {
        FieldPath _ = new FieldPath(pointer);
      }
    }
  }

  /** Parses the canonical form of one source, such as an element of {@code Cost.sources()}. */
  public static ExtractorSpec parse(String text) {
    String[] parts = text.split(":", 2);
    ExtractorKind kind =
        ExtractorKind.findByKeyword(parts[0])
            .orElseThrow(() -> new IllegalArgumentException("Unknown source kind in " + text));
    return new ExtractorSpec(kind, parts.length == 2 ? parts[1] : "");
  }

  /** Parses comma-separated sources in canonical form, such as {@code Limit.per()}. */
  public static List<ExtractorSpec> parseList(String text) {
    return splitList(text).stream().map(ExtractorSpec::parse).toList();
  }

  /**
   * Splits {@code text} at each comma that is followed by a source. Any other comma is part of a
   * header name or a JSON Pointer.
   */
  public static List<String> splitList(String text) {
    List<String> items = new ArrayList<>();
    int itemStart = 0;
    int partStart = 0;
    for (String part : text.split(",", -1)) {
      if (partStart > 0 && startsWithKeyword(part.strip())) {
        items.add(text.substring(itemStart, partStart - 1).strip());
        itemStart = partStart;
      }
      partStart += part.length() + 1;
    }
    items.add(text.substring(itemStart).strip());
    return items;
  }

  private static boolean startsWithKeyword(String text) {
    String[] parts = text.split(":", 2);
    return ExtractorKind.findByKeyword(parts[0])
        .filter(kind -> kind.requiresArgument() == (parts.length == 2))
        .isPresent();
  }

  @Override
  public String toString() {
    return argument.isEmpty() ? kind.toString() : kind + ":" + argument;
  }
}
