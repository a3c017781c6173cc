package dev.sluice.app.simulate.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.InputFiles;
import dev.sluice.app.simulate.trace.BatchingPrefetcher;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.text.ControlCharacterFilter;
import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/** Reads CSV and JSON Lines files into a {@link Trace}, in a single pass per file. */
public final class TraceFileSource {
  /**
   * The parsing options. A null field name selects the default names. A null unit or date order is
   * inferred from the values.
   *
   * @param defaultSize the size in bytes of an event that has none
   */
  public record ParsingOptions(
      @Nullable String timeField,
      @Nullable String sizeField,
      int defaultSize,
      TimestampParser.@Nullable EpochUnit timeUnit,
      DateParser.@Nullable DateOrder dateOrder) {}

  private static final byte[] SHARED_TENANT = new byte[0];
  private static final Pattern DATE_ONLY =
      Pattern.compile("\\w{1,9}[-/. ]+\\w{1,9}[-/., ]+\\d{1,4}");
  private static final int ROWS_PER_PROGRESS_REPORT = 1 << 14;
  private static final int FORMAT_DETECTION_BYTES = 64;
  private static final int MAX_COMPARED_NAMES = 10_000;

  private final ParsingOptions options;
  private final FileFieldMapping fields;
  private final Trace trace;
  private final ProgressListener progress;
  private final long[] traceRow;
  private long totalBytes;
  private final AtomicLong bytesRead = new AtomicLong();
  private long outOfOrderCount;
  private long missingSizeCount;

  private TraceFileSource(
      ParsingOptions options, Configuration config, Trace trace, ProgressListener progress) {
    this.options = options;
    this.trace = trace;
    this.progress = progress;
    fields = new FileFieldMapping(options, config, trace.layout);
    traceRow = new long[trace.layout.getWidth()];
  }

  public static void readFiles(
      List<Path> files,
      ParsingOptions options,
      Configuration config,
      Trace trace,
      ProgressListener progress) {
    TraceFileSource source = new TraceFileSource(options, config, trace, progress);
    source.totalBytes = files.stream().mapToLong(file -> file.toFile().length()).sum();
    boolean hasDistinctStems =
        files.stream().map(TraceFileSource::getFileStem).distinct().count() == files.size();
    for (Path file : files) {
      source.readFile(file, hasDistinctStems ? getFileStem(file) : file.toString());
    }
    if (source.outOfOrderCount > 0) {
      trace.addNote(
          "Rows out of timestamp order: %,d. Events are replayed in timestamp order.",
          source.outOfOrderCount);
    }
    addSimilarTenantsNote(trace);
    if (!trace.hasSizes()) {
      trace.addNote(
          "The events have no sizes, so disk usage is unknown. Add --size-field or --default-size.");
    } else if (source.missingSizeCount > 0) {
      trace.addNote(
          "Events with no size: %,d. Each counts as %,d bytes (--default-size).",
          source.missingSizeCount, options.defaultSize());
    }
  }

  /**
   * Adds a note for the first two tenants whose names differ only in case, Unicode form or a
   * trailing period. In a manually edited file they may be intended as one tenant.
   */
  private static void addSimilarTenantsNote(Trace trace) {
    Map<String, String> namesByFoldedName = new HashMap<>();
    for (int tenantId = Trace.NO_TENANT_ID + 1;
        tenantId < Math.min(trace.getTenantIdCount(), MAX_COMPARED_NAMES);
        tenantId++) {
      String name = String.valueOf(trace.getTenant(tenantId));
      String foldedName = Normalizer.normalize(name, Normalizer.Form.NFKC).toLowerCase(Locale.ROOT);
      String similarName =
          namesByFoldedName.put(
              foldedName.endsWith(".")
                  ? foldedName.substring(0, foldedName.length() - 1)
                  : foldedName,
              name);
      if (similarName != null) {
        trace.addNote(
            "\"%s\" and \"%s\" are two tenants, since Sluice compares names byte by byte.",
            similarName, name);
        return;
      }
    }
  }

  private static String getFileStem(Path file) {
    return String.valueOf(file.getFileName()).replaceFirst("(?i)(?<=.)\\.\\w+(\\.gz)?$", "");
  }

  private void readFile(Path file, String fileTenant) {
    try {
      RowReader reader =
          InputFiles.readFile(
              file, in -> readRows(openReader(file, in), fileTenant.getBytes(UTF_8)));
      fields
          .describeMissingOptionalFields(reader)
          .forEach(description -> trace.addNote("%s: %s", file, description));
      if (isSingleTenantFile(reader)) {
        trace.addNote(
            "A file with no tenant field is one tenant. To select a field, add --tenant-field.");
      }
    } catch (IllegalArgumentException e) {
      String location =
          e instanceof RowReader.RowParseException parseError
              ? file + ":" + parseError.lineNumber
              : file.toString();
      throw new ConfigurationException(
          ControlCharacterFilter.sanitizeLine(location + ": " + e.getMessage()));
    } catch (UncheckedIOException e) {
      throw new ConfigurationException(
          file + ": cannot be read: " + requireNonNull(e.getCause()).getMessage());
    }
  }

  private RowReader openReader(Path file, InputStream rawInput) throws IOException {
    String name = String.valueOf(file.getFileName()).toLowerCase(Locale.ROOT);
    if (name.matches(".*\\.(xlsx?|ods|parquet|zip)")) {
      throw new IllegalArgumentException(
          "only CSV and JSON Lines can be read. Export the file in one of these formats");
    }
    InputStream countingInput = new CountingInputStream(rawInput);
    BufferedInputStream in =
        new BufferedInputStream(
            name.endsWith(".gz") ? new GZIPInputStream(countingInput, 1 << 16) : countingInput,
            1 << 16);
    in.mark(FORMAT_DETECTION_BYTES);
    boolean isJson =
        new String(in.readNBytes(FORMAT_DETECTION_BYTES), UTF_8).matches("(?s)\\uFEFF?\\s*\\{.*")
            || name.matches(".*\\.(jsonl?|ndjson)(\\.gz)?");
    in.reset();
    return isJson
        ? new JsonRowReader(in, fields.requestedFields)
        : new CsvRowReader(in, fields.requestedFields, fields::isTimeField);
  }

  private boolean isSingleTenantFile(RowReader reader) {
    return fields.tenantIsKey && !fields.tenant.isPresentIn(reader);
  }

  private RowReader readRows(RowReader reader, byte[] fileTenant) {
    fields.validateRequiredFields(reader);
    byte[] fallbackTenant =
        isSingleTenantFile(reader) ? fileTenant : fields.hasSharedFallback ? SHARED_TENANT : null;
    boolean pointIsDecimal = reader.isPointDecimal();
    TimestampParser timestampParser = new TimestampParser(options.timeUnit(), options.dateOrder());
    long lastMs = 0;
    long rowCount = 0;
    try (BatchingPrefetcher<RowReader.Row> prefetcher =
        new BatchingPrefetcher<>("parser", reader::forEachRow)) {
      for (RowReader.Row fileRow = prefetcher.next();
          fileRow != null;
          fileRow = prefetcher.next()) {
        try {
          long timeMs = timestampParser.parseMs(readTimestampText(fileRow));
          outOfOrderCount += timeMs < lastMs ? 1 : 0;
          lastMs = timeMs;
          if (trace.getRange().contains(timeMs)) {
            fillTraceRow(fileRow, pointIsDecimal);
            trace.addEvent(
                timeMs,
                readTenant(fileRow, fallbackTenant),
                readSize(fileRow, pointIsDecimal),
                traceRow);
          }
        } catch (IllegalArgumentException e) {
          throw new RowReader.RowParseException(fileRow.lineNumber(), e.getMessage());
        }
        if (++rowCount % ROWS_PER_PROGRESS_REPORT == 0) {
          progress.onProgress(
              "Reading",
              trace.getEventCount(),
              totalBytes == 0 ? Double.NaN : bytesRead.doubleValue() / (double) totalBytes);
        }
      }
    }
    return reader;
  }

  private String readTimestampText(RowReader.Row fileRow) {
    String time = null;
    for (FileFieldMapping.FieldAlternatives field : fields.timeParts) {
      String part = field.findValue(fileRow);
      if (part == null) {
        throw new IllegalArgumentException(
            "the event has no timestamp. Add one, or remove the row");
      }
      time = time == null ? part : time + " " + part;
    }
    return prependDate(requireNonNull(time), fields.date.findValue(fileRow));
  }

  private static String prependDate(String time, @Nullable String date) {
    if (date == null) {
      return time;
    }
    if (date.equals(time) && DATE_ONLY.matcher(date).matches()) {
      throw new IllegalArgumentException(
          "\"%s\" has no time of day. Specify both fields, as in --time-field date,hour. To replay dates without a time, add --time-field date"
              .formatted(date));
    }
    return time.startsWith(":", 1) || time.startsWith(":", 2) ? date + " " + time : time;
  }

  private byte @Nullable [] readTenant(RowReader.Row fileRow, byte @Nullable [] fallbackTenant) {
    String name = fields.tenant.findValue(fileRow);
    return name == null ? fallbackTenant : name.getBytes(UTF_8);
  }

  private int readSize(RowReader.Row fileRow, boolean pointIsDecimal) {
    long size = NumberParser.parseAmount(fields.size.findValue(fileRow), pointIsDecimal);
    if (size == CostValues.INVALID || size > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "the size is not between 0 and 2 GiB: \"%.40s\". If this field is not a size in bytes, select another with --size-field"
              .formatted(fields.size.findValue(fileRow)));
    }
    missingSizeCount += size == CostValues.MISSING ? 1 : 0;
    return size == CostValues.MISSING ? options.defaultSize() : (int) size;
  }

  private void fillTraceRow(RowReader.Row fileRow, boolean pointIsDecimal) {
    for (int i = 0; i < fields.costs.size(); i++) {
      TraceRowLayout.setCost(
          traceRow,
          i,
          NumberParser.parseAmount(fields.costs.get(i).findValue(fileRow), pointIsDecimal));
    }
    for (int i = 0; i < fields.subkeys.size(); i++) {
      String subkey = fields.subkeys.get(i).findValue(fileRow);
      trace.layout.setSubkey(traceRow, i, subkey == null ? null : subkey.getBytes(UTF_8));
    }
    if (trace.layout.hasPlan()) {
      trace.layout.setPlan(traceRow, fields.plan.findValue(fileRow));
    }
  }

  /** Counts bytes before decompression, so that progress is relative to the file sizes. */
  private final class CountingInputStream extends FilterInputStream {
    CountingInputStream(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      int byteCount = super.read(buffer, offset, length);
      bytesRead.addAndGet(Math.max(0, byteCount));
      return byteCount;
    }
  }
}
