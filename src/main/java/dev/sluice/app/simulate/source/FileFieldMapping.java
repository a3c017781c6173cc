package dev.sluice.app.simulate.source;

import static java.util.stream.Collectors.joining;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.extract.ExtractorSpec;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.limit.Cost;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Maps the configuration's sources to the fields of a file. A row represents a whole record, so
 * both {@code json:/a/b} and {@code header:a} name a field, and {@code key} means the field {@code
 * key} or {@code tenant}.
 */
final class FileFieldMapping {
  private static final List<String> DEFAULT_TIME_FIELDS =
      List.of("time", "timestamp", "ts", "datetime", "date");
  private static final List<String> DEFAULT_SIZE_FIELDS = List.of("bytes", "size");
  private static final int MAX_LISTED_NAMES = 20;

  /** A list of alternative fields. The first one with a value in a row supplies the value. */
  record FieldAlternatives(List<String> names, int[] indexes) {
    @Nullable String findValue(RowReader.Row row) {
      for (int index : indexes) {
        if (row.values()[index] != null) {
          return row.values()[index];
        }
      }
      return null;
    }

    boolean isPresentIn(RowReader reader) {
      for (int index : indexes) {
        if (reader.isFieldPresent[index]) {
          return true;
        }
      }
      return false;
    }
  }

  final List<String> requestedFields = new ArrayList<>();

  /** One field with the timestamp, or two fields with the date and the time of day. */
  final List<FieldAlternatives> timeParts;

  /** The field that supplies the date for a bare time of day, if {@code --time-field} is absent. */
  final FieldAlternatives date;

  final FieldAlternatives tenant;
  final FieldAlternatives size;
  final FieldAlternatives plan;
  final List<FieldAlternatives> costs;
  final List<FieldAlternatives> subkeys;
  final boolean tenantIsKey;

  /**
   * Whether events without a tenant value belong to one shared tenant, instead of being refused.
   */
  final boolean hasSharedFallback;

  /** The fields that a file must have, each with the hint for its error message. */
  private final Map<FieldAlternatives, String> hintByRequiredField = new LinkedHashMap<>();

  private final List<FieldAlternatives> optionalFields = new ArrayList<>();

  FileFieldMapping(
      TraceFileSource.ParsingOptions options, Configuration config, TraceRowLayout layout) {
    timeParts =
        options.timeField() == null
            ? List.of(registerField(DEFAULT_TIME_FIELDS))
            : Stream.of(options.timeField().split(",", 2))
                .map(name -> registerField(List.of(name)))
                .toList();
    date = registerField(options.timeField() == null ? List.of("date") : List.of());
    timeParts.forEach(
        part -> hintByRequiredField.put(part, "Specify the time field with --time-field"));
    tenant = registerSources(config.tenant().getSources());
    tenantIsKey = config.tenant().isKeyOnly();
    hasSharedFallback = tenantIsKey || config.tenant().endsWithSharedTenant();
    if (!hasSharedFallback) {
      hintByRequiredField.put(tenant, "Specify the tenant field with --tenant-field");
    } else if (!tenantIsKey && !tenant.names().isEmpty()) {
      optionalFields.add(tenant);
    }
    size =
        registerField(
            options.sizeField() == null ? DEFAULT_SIZE_FIELDS : List.of(options.sizeField()));
    if (options.sizeField() != null
        || (layout.requiresCostSource(Cost.BYTES_SOURCE) && options.defaultSize() == 0)) {
      hintByRequiredField.put(
          size, "Specify the size field with --size-field, or set --default-size");
    }
    plan =
        layout.hasPlan()
            ? registerSources(config.plan().orElseThrow().getSources())
            : registerField(List.of());
    if (layout.hasPlan()) {
      optionalFields.add(plan);
    }
    subkeys =
        layout.subkeySources.stream()
            .map(ExtractorSpec::parseList)
            .map(this::registerSources)
            .toList();
    optionalFields.addAll(subkeys);
    costs =
        layout.costSources.stream()
            .map(source -> registerSources(List.of(ExtractorSpec.parse(source))))
            .toList();
    for (int i = 0; i < costs.size(); i++) {
      if (layout.requiresCostSource(layout.costSources.get(i))) {
        hintByRequiredField.put(
            costs.get(i),
            "A limit uses it as a cost. Change that limit's `cost`, or set its `default-cost`");
      } else {
        optionalFields.add(costs.get(i));
      }
    }
  }

  private FieldAlternatives registerSources(List<ExtractorSpec> sources) {
    return registerField(sources.stream().flatMap(FileFieldMapping::toFieldNames).toList());
  }

  private static Stream<String> toFieldNames(ExtractorSpec source) {
    return switch (source.kind()) {
      case ALL -> Stream.empty();
      case KEY -> Stream.of("key", "tenant");
      default -> Stream.of(source.argument().replaceFirst("^/", ""));
    };
  }

  private FieldAlternatives registerField(List<String> names) {
    List<String> normalizedNames = names.stream().map(RowReader::normalizeName).toList();
    normalizedNames.stream()
        .filter(name -> !requestedFields.contains(name))
        .forEach(requestedFields::add);
    return new FieldAlternatives(
        names, normalizedNames.stream().mapToInt(requestedFields::indexOf).toArray());
  }

  boolean isTimeField(String normalizedName) {
    return timeParts.getFirst().names().stream()
        .map(RowReader::normalizeName)
        .anyMatch(normalizedName::equals);
  }

  /** Throws {@link IllegalArgumentException} if the file lacks a required field. */
  void validateRequiredFields(RowReader reader) {
    hintByRequiredField.forEach((field, hint) -> {
      if (!field.isPresentIn(reader)) {
        throw new IllegalArgumentException(describeMissingField(field, reader) + " " + hint);
      }
    });
  }

  /** Returns one note for each optional field that the file lacks. */
  Stream<String> describeMissingOptionalFields(RowReader reader) {
    return optionalFields.stream()
        .filter(field -> !field.isPresentIn(reader))
        .map(field -> describeMissingField(field, reader));
  }

  private static String describeMissingField(FieldAlternatives field, RowReader reader) {
    String availableNames =
        reader.getFieldNames().stream()
            .limit(MAX_LISTED_NAMES)
            .map(name -> name.length() > 40 ? name.substring(0, 40) + "…" : name)
            .collect(joining(", "));
    return "there is no field \"%s\" among: %s."
        .formatted(String.join("\" or \"", field.names()), availableNames);
  }
}
