package dev.sluice.app.simulate.source;

import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import de.siegmar.fastcsv.reader.FieldMismatchStrategy;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Reads a CSV file. The header is the row that contains a time field and the most other requested
 * fields, and the separator is the one that yields that row. Titles, notes and empty rows above the
 * header are skipped.
 */
final class CsvRowReader extends RowReader {
  private static final List<Character> SEPARATORS = List.of(',', ';', '\t', '|');
  private static final int HEADER_SEARCH_CHARACTERS = 1 << 17;

  /**
   * The maximum length of a CSV field. It prevents an unclosed quote from buffering the rest of the
   * file as one value.
   */
  private static final int MAX_FIELD_CHARACTERS = 4 << 20;

  private record Header(char separator, long lineNumber, List<String> names) {}

  private final Header header;
  private final Iterator<CsvRecord> records;

  /** The column index of each requested field, or -1 if the header lacks it. */
  private final int[] columnIndexes;

  private long lineNumber;

  /**
   * Reads UTF-8, or UTF-16 with a byte order mark. Malformed bytes are an error, because replacing
   * them could merge distinct tenants.
   */
  CsvRowReader(InputStream in, List<String> requestedFields, Predicate<String> isTimeField)
      throws IOException {
    super(requestedFields);
    Reader text = new BufferedReader(new UnicodeReader(in));
    header = findHeader(peekFirstCharacters(text), requestedFields, isTimeField);
    records =
        configureCsvReader(header.separator())
            .allowUnclosedQuote(false)
            .ofCsvRecord(text)
            .iterator();
    List<String> names = header.names().stream().map(RowReader::normalizeName).toList();
    columnIndexes = requestedFields.stream().mapToInt(names::indexOf).toArray();
    for (int i = 0; i < columnIndexes.length; i++) {
      isFieldPresent[i] = columnIndexes[i] >= 0;
      if (columnIndexes[i] != names.lastIndexOf(requestedFields.get(i))) {
        throw new IllegalArgumentException(
            "two columns are named \"" + header.names().get(columnIndexes[i]) + "\". Rename one");
      }
    }
  }

  /** Returns the first characters of {@code text} without consuming them. */
  private static String peekFirstCharacters(Reader text) throws IOException {
    CharBuffer head = CharBuffer.allocate(HEADER_SEARCH_CHARACTERS);
    text.mark(HEADER_SEARCH_CHARACTERS + 1);
    try {
      while (head.hasRemaining()) {
        if (text.read(head) < 0) {
          break;
        }
      }
    } catch (CharacterCodingException e) {
      throw new IllegalArgumentException("the file is not valid UTF-8. Save it as UTF-8", e);
    }
    text.reset();
    return head.flip().toString();
  }

  private static CsvReader.CsvReaderBuilder configureCsvReader(char separator) {
    return CsvReader.builder()
        .fieldSeparator(separator)
        .trimWhitespacesAroundQuotes(true)
        .extraFieldStrategy(FieldMismatchStrategy.IGNORE)
        .missingFieldStrategy(FieldMismatchStrategy.IGNORE)
        .maxBufferSize(MAX_FIELD_CHARACTERS);
  }

  /**
   * Selects the header and separator. If no row contains a time field, returns the best remaining
   * candidate, so that the error message can list its names.
   */
  private static Header findHeader(
      String head, List<String> requestedFields, Predicate<String> isTimeField) {
    List<Header> candidates = new ArrayList<>();
    for (char separator : SEPARATORS) {
      try {
        configureCsvReader(separator).allowUnclosedQuote(true).ofCsvRecord(head).stream()
            .limit(100)
            .forEach(row ->
                candidates.add(
                    new Header(separator, row.getStartingLineNumber(), row.getFields())));
      } catch (CsvParseException _) {
        // Keep the rows parsed so far. If this separator is selected, readRow reports the error.
      }
    }
    return candidates.stream()
        .min(
            Comparator.comparing((Header row) ->
                    row.names().stream().map(RowReader::normalizeName).noneMatch(isTimeField))
                .thenComparingLong(row ->
                    -row.names().stream()
                        .map(RowReader::normalizeName)
                        .filter(requestedFields::contains)
                        .count())
                .thenComparingLong(
                    row -> -row.names().stream().filter(name -> !name.isBlank()).count())
                .thenComparingLong(Header::lineNumber))
        .orElseThrow(() ->
            new IllegalArgumentException(
                head.contains("\"")
                    ? "the first row has text after a closing quote"
                    : "the file is empty"));
  }

  @Override
  @Nullable Row readRow() {
    try {
      while (records.hasNext()) {
        CsvRecord record = records.next();
        lineNumber = record.getStartingLineNumber();
        Row row = lineNumber > header.lineNumber() ? parseRow(record) : null;
        if (row != null) {
          return row;
        }
      }
      return null;
    } catch (UncheckedIOException e) {
      // The decoder reads ahead of the parser, so the exact line is unknown.
      throw e.getCause() instanceof CharacterCodingException
          ? new RowParseException(
              lineNumber + 1, "invalid UTF-8 at or after this line. Save the file as UTF-8")
          : e;
    } catch (CsvParseException _) {
      throw new RowParseException(
          lineNumber + 1,
          "a quote is not closed or has text after it, or a value exceeds 4 MB. Check this row and the next non-empty row");
    }
  }

  /**
   * Parses one CSV record. Returns null for an empty row, and for a repeated header as in
   * concatenated files.
   */
  private @Nullable Row parseRow(CsvRecord record) {
    for (int extraIndex = header.names().size();
        extraIndex < record.getFieldCount();
        extraIndex++) {
      if (!record.getField(extraIndex).isBlank()) {
        throw new RowParseException(
            lineNumber,
            "the row has more values than the header has names. Quote any value that contains the separator");
      }
    }
    @Nullable String[] values = new String[columnIndexes.length];
    boolean isEvent = false;
    for (int i = 0; i < columnIndexes.length; i++) {
      String value =
          isFieldPresent[i] && columnIndexes[i] < record.getFieldCount()
              ? record.getField(columnIndexes[i])
              : "";
      values[i] = stripToNull(value);
      isEvent =
          isEvent || (values[i] != null && !value.equals(header.names().get(columnIndexes[i])));
    }
    isEvent =
        isEvent
            || !(record.getFields().stream().allMatch(String::isBlank)
                || record.getFields().equals(header.names()));
    return isEvent ? new Row(lineNumber, values) : null;
  }

  @Override
  List<String> getFieldNames() {
    return header.names();
  }

  @Override
  boolean isPointDecimal() {
    return header.separator() == ',';
  }
}
