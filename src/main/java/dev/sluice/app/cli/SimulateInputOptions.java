package dev.sluice.app.cli;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.TopicInfo;
import dev.sluice.app.simulate.source.DateParser;
import dev.sluice.app.simulate.source.TimestampParser;
import dev.sluice.app.simulate.source.TraceFileSource;
import dev.sluice.app.simulate.source.TraceTopicSource;
import dev.sluice.app.simulate.trace.ProgressListener;
import dev.sluice.app.simulate.trace.TimeRange;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.UnitParser;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options of {@code sluice simulate} that select the files or topics to replay. */
final class SimulateInputOptions {
  private static final int MAX_PARTITIONS = 1000;

  @Parameters(
      paramLabel = "FILE",
      arity = "0..*",
      description = "CSV or JSON Lines, gzipped or not. Default: read the input topic.")
  private List<Path> files = new ArrayList<>();

  @Option(
      names = "--time-field",
      paramLabel = "NAME",
      description = "Default: time, timestamp, ts, datetime or date. For two fields: DATE,TIME.")
  private @Nullable String timeField;

  @Option(
      names = "--tenant-field",
      paramLabel = "NAME",
      description = "Default: the `tenant` setting. A file with no such field is one tenant.")
  private @Nullable String tenantField;

  @Option(
      names = "--cost-field",
      paramLabel = "NAME",
      split = ",",
      description = "The fields whose sum is an event's cost.")
  private List<String> costFields = new ArrayList<>();

  @Option(
      names = "--size-field",
      paramLabel = "NAME",
      description = "The field with an event's size in bytes. Default: bytes or size.")
  private @Nullable String sizeField;

  @Option(
      names = "--default-size",
      paramLabel = "BYTES",
      description = "The size of an event that has none. Default: 0.")
  private @Nullable String defaultSize;

  @Option(
      names = "--time-unit",
      paramLabel = "UNIT",
      description = "s, ms, us or ns, for numeric timestamps whose unit cannot be inferred.")
  private TimestampParser.@Nullable EpochUnit timeUnit;

  @Option(
      names = "--date-order",
      paramLabel = "ORDER",
      description = "dmy or mdy, for a date such as 01/02/2024.")
  private DateParser.@Nullable DateOrder dateOrder;

  @Option(
      names = "--from",
      paramLabel = "TIME",
      description =
          "Start of the range, inclusive: a timestamp, or a duration before now such as 24h.")
  private @Nullable String from;

  @Option(names = "--to", paramLabel = "TIME", description = "End of the range, exclusive.")
  private @Nullable String to;

  @Option(
      names = "--partitions",
      paramLabel = "COUNT",
      description =
          "The number of partitions that share a cap. Default: the input's, or 1 for files.")
  private @Nullable Integer partitions;

  /**
   * An input that is ready to be read, with the record size limit and partition count to simulate.
   */
  record TraceInput(
      TimeRange range,
      long largestRecordBytes,
      int partitions,
      BiConsumer<Trace, ProgressListener> reader) {

    void readInputIntoTrace(Trace trace, ProgressListener progress) {
      reader.accept(trace, progress);
      if (trace.getEventCount() == 0) {
        throw new ConfigurationException(
            range.equals(TimeRange.ALL)
                ? "There is no event to replay"
                : "There is no event to replay. Check --from and --to");
      }
    }
  }

  boolean hasFiles() {
    return !files.isEmpty();
  }

  /**
   * Returns {@code flags} with {@code --tenant-field} and {@code --cost-field} translated to {@code
   * json:} sources, so that a suggested configuration can be replayed without those options.
   */
  Map<String, String> mergeFieldFlags(Map<String, String> flags) {
    if (!hasFiles()
        && (!costFields.isEmpty()
            || Stream.of(timeField, tenantField, sizeField, defaultSize)
                .anyMatch(Objects::nonNull))) {
      throw new ConfigurationException(
          "The --*-field and --default-size options apply only to files. For a topic, use --tenant and --cost");
    }
    if (hasFiles() && flags.containsKey("bootstrap-server")) {
      throw new ConfigurationException(
          "Replay either files or a topic: remove the files, or --bootstrap-server");
    }
    Map<String, String> mergedFlags = new LinkedHashMap<>(flags);
    putFieldSources(mergedFlags, "tenant", Stream.ofNullable(tenantField).toList());
    putFieldSources(mergedFlags, "cost", costFields);
    return mergedFlags;
  }

  private static void putFieldSources(
      Map<String, String> flags, String setting, List<String> fields) {
    String sources =
        fields.stream()
            .map(field -> "json:/" + field.strip().replaceFirst("^/", ""))
            .collect(joining(","));
    if (!fields.isEmpty() && flags.put(setting, sources) != null) {
      throw new ConfigurationException("Specify --%s or --%1$s-field, not both".formatted(setting));
    }
  }

  TraceInput openInput(Configuration config) {
    TimeRange range =
        TimeRangeParser.parseRange(
            from, to, new TimestampParser(timeUnit, dateOrder), System.currentTimeMillis());
    if (partitions != null && (partitions < 1 || partitions > MAX_PARTITIONS)) {
      throw new ConfigurationException(
          "--partitions must be between 1 and %s, but is %s".formatted(MAX_PARTITIONS, partitions));
    }
    if (hasFiles()) {
      TraceFileSource.ParsingOptions options =
          new TraceFileSource.ParsingOptions(
              timeField, sizeField, parseDefaultSize(), timeUnit, dateOrder);
      return new TraceInput(
          range,
          TopicLimits.DEFAULT_MAX_MESSAGE_BYTES,
          partitions == null ? 1 : partitions,
          (trace, progress) -> TraceFileSource.readFiles(files, options, config, trace, progress));
    }
    return openTopics(config, range);
  }

  private TraceInput openTopics(Configuration config, TimeRange range) {
    Map<String, TopicInfo> topicsByName =
        AdminFacade.runWithAdmin(config, admin -> admin.describeTopics(config.topics().inputs()));
    for (String input : config.topics().inputs()) {
      if (!topicsByName.containsKey(input)) {
        throw new ConfigurationException(
            "There is no topic %s at %s".formatted(input, config.kafka().bootstrapServers()));
      }
    }
    Collection<TopicInfo> inputs = topicsByName.values();
    return new TraceInput(
        range,
        inputs.stream().mapToInt(TopicInfo::getMaxMessageBytes).max().orElseThrow(),
        partitions == null
            ? inputs.stream().mapToInt(TopicInfo::partitionCount).max().orElseThrow()
            : partitions,
        (trace, progress) ->
            AdminFacade.runWithAdmin(
                config,
                _ -> {
                  TraceTopicSource.readTopics(config, inputs, trace, progress);
                  return trace;
                }));
  }

  private int parseDefaultSize() {
    try {
      long bytes =
          defaultSize == null ? 0 : UnitParser.toLong(UnitParser.parseQuantity(defaultSize));
      if (bytes > Integer.MAX_VALUE) {
        throw new IllegalArgumentException("the size must be below 2GiB");
      }
      return (int) bytes;
    } catch (IllegalArgumentException e) {
      throw new ConfigurationException("--default-size: " + e.getMessage());
    }
  }
}
