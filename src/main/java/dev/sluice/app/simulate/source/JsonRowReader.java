package dev.sluice.app.simulate.source;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.sluice.app.extract.JsonFieldExtractor;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON objects, either concatenated or in an array. A nested field is addressed by its path.
 */
final class JsonRowReader extends RowReader {
  private static final int MAX_CACHED_PATHS = 1000;

  /** The number of leading rows that determine which fields the file has. */
  private static final int SAMPLE_ROW_COUNT = 1000;

  private static final JsonFactory JSON =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder().maxNestingDepth(JsonFieldExtractor.MAX_DEPTH).build())
          .build();

  /**
   * The index of a path among the requested fields, or -1, and whether a requested field is nested
   * below it.
   */
  private record PathMatch(int fieldIndex, boolean hasRequestedDescendant) {}

  private final JsonParser parser;

  /**
   * The resolved JSON paths, keyed by the path as written in the file, because normalizing a name
   * is slow.
   */
  private final Map<String, PathMatch> pathCache = new LinkedHashMap<>();

  private final Queue<Row> sampleRows = new ArrayDeque<>();
  private final List<String> names;
  private long lineNumber;

  JsonRowReader(InputStream in, List<String> requestedFields) throws IOException {
    super(requestedFields);
    parser = JSON.createParser(in);
    for (Row row = parseRow();
        row != null;
        row = sampleRows.size() < SAMPLE_ROW_COUNT ? parseRow() : null) {
      sampleRows.add(row);
    }
    if (sampleRows.isEmpty()) {
      throw new IllegalArgumentException("the file is empty");
    }
    names = List.copyOf(pathCache.keySet());
    for (String name : names) {
      int fieldIndex = resolvePath(name).fieldIndex();
      if (fieldIndex >= 0) {
        isFieldPresent[fieldIndex] = true;
      }
    }
  }

  @Override
  @Nullable Row readRow() throws IOException {
    return sampleRows.isEmpty() ? parseRow() : sampleRows.remove();
  }

  private @Nullable Row parseRow() throws IOException {
    try {
      JsonToken token = parser.nextToken();
      while (token == JsonToken.START_ARRAY || token == JsonToken.END_ARRAY) {
        token = parser.nextToken();
      }
      if (token == null) {
        return null;
      }
      lineNumber = parser.currentTokenLocation().getLineNr();
      if (token != JsonToken.START_OBJECT) {
        throw new RowParseException(lineNumber, "an event must be a JSON object");
      }
      @Nullable String[] values = new String[requestedFields.size()];
      readMembers("", values);
      return new Row(lineNumber, values);
    } catch (JsonProcessingException e) {
      lineNumber =
          Math.max(
              lineNumber,
              parser.getParsingContext().inRoot() ? parser.currentLocation().getLineNr() : 0);
      throw new RowParseException(
          lineNumber, "invalid JSON: " + e.getOriginalMessage().replaceFirst("(?s):.*", ""));
    }
  }

  private void readMembers(String prefix, @Nullable String[] values) throws IOException {
    for (JsonToken token = parser.nextValue(); !token.isStructEnd(); token = parser.nextValue()) {
      String name = getCurrentMemberName(token);
      String rawPath = prefix.isEmpty() ? name : prefix + name;
      PathMatch match = resolvePath(rawPath);
      if (token.isStructStart() && match.hasRequestedDescendant()) {
        readMembers(rawPath + "/", values);
      } else if (token.isStructStart()) {
        parser.skipChildren();
      } else if (match.fieldIndex() >= 0
          && token != JsonToken.VALUE_NULL
          && values[match.fieldIndex()] == null) {
        values[match.fieldIndex()] = stripToNull(parser.getText());
      }
    }
  }

  private String getCurrentMemberName(JsonToken token) {
    var parentContext =
        token.isStructStart() ? parser.getParsingContext().getParent() : parser.getParsingContext();
    return parentContext.inArray()
        ? Integer.toString(parentContext.getCurrentIndex())
        : parentContext.getCurrentName();
  }

  private PathMatch resolvePath(String rawPath) {
    PathMatch match = pathCache.get(rawPath);
    if (match == null) {
      String normalizedPath = normalizeName(rawPath);
      match =
          new PathMatch(
              requestedFields.indexOf(normalizedPath),
              requestedFields.stream()
                  .anyMatch(requestedField -> requestedField.startsWith(normalizedPath + "/")));
      if (pathCache.size() < MAX_CACHED_PATHS) {
        pathCache.put(rawPath, match);
      }
    }
    return match;
  }

  @Override
  List<String> getFieldNames() {
    return names;
  }

  @Override
  boolean isPointDecimal() {
    return true;
  }
}
