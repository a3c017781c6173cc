package dev.sluice.app.simulate.source;

import dev.sluice.event.Tenant;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the rows of a trace file, retaining only the requested fields. Not thread-safe. */
abstract class RowReader {
  private static final Pattern IGNORED_NAME_CHARACTERS = Pattern.compile("^/|[^\\p{L}\\p{N}/]");

  /**
   * The length at which a value is truncated. It exceeds the maximum tenant length, so that a
   * truncated value is still rejected as a tenant.
   */
  private static final int MAX_VALUE_CHARACTERS = Tenant.MAX_BYTES + 1;

  /**
   * One row of a file, which describes one event.
   *
   * @param values the value of each requested field, or null if it is absent or blank
   */
  record Row(long lineNumber, @Nullable String[] values) {}

  /** An invalid row, with the line number at which the row starts. */
  static final class RowParseException extends IllegalArgumentException {
    final long lineNumber;

    RowParseException(long lineNumber, @Nullable String message) {
      super(message);
      this.lineNumber = lineNumber;
    }
  }

  /**
   * The {@linkplain #normalizeName normalized} names of the requested fields. A field is identified
   * by its index in this list.
   */
  final List<String> requestedFields;

  /** Whether the file has each requested field, according to its header or its first rows. */
  final boolean[] isFieldPresent;

  RowReader(List<String> requestedFields) {
    this.requestedFields = requestedFields;
    isFieldPresent = new boolean[requestedFields.size()];
  }

  /**
   * Normalizes case and punctuation, so that {@code Client ID} matches {@code client_id} and {@code
   * user.id} matches {@code /user/id}.
   */
  static String normalizeName(String name) {
    return IGNORED_NAME_CHARACTERS
        .matcher(name.replace('.', '/'))
        .replaceAll("")
        .toLowerCase(Locale.ROOT);
  }

  static @Nullable String stripToNull(String value) {
    String stripped = value.strip();
    return stripped.isEmpty()
        ? null
        : stripped.substring(0, Math.min(stripped.length(), MAX_VALUE_CHARACTERS));
  }

  void forEachRow(Consumer<Row> visitor) {
    try {
      for (Row row = readRow(); row != null; row = readRow()) {
        visitor.accept(row);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Returns the next row, or null at end of file. Throws {@link RowParseException} for a malformed
   * row.
   */
  abstract @Nullable Row readRow() throws IOException;

  /** Returns field names as written in the file, for error messages. The list may be incomplete. */
  abstract List<String> getFieldNames();

  /** Returns whether the point in 1.234 is always a decimal point in this file's format. */
  abstract boolean isPointDecimal();
}
