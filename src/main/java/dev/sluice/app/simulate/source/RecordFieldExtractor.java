package dev.sluice.app.simulate.source;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.EventFunction;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.extract.EventExtractors;
import dev.sluice.app.simulate.trace.Trace;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.streams.extract.HeaderValueReader;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Extracts the tenant, plan, costs and subkeys of a Kafka record with the same extractors as {@code
 * sluice run}.
 */
final class RecordFieldExtractor {
  private final TraceRowLayout layout;
  private final EventFunction<byte[], byte[], byte[]> tenantExtractor;
  private final @Nullable EventFunction<byte[], byte[], String> planExtractor;
  private final List<EventFunction<byte[], byte[], Long>> costExtractors;
  private final List<EventFunction<byte[], byte[], byte[]>> subkeyExtractors;
  private boolean hasReportedDecodeError;

  RecordFieldExtractor(Configuration config, Trace trace) {
    EventExtractors extractors =
        config.createExtractors(decodeError -> {
          if (!hasReportedDecodeError) {
            trace.addNote(
                "The first payload that could not be decoded: %s.",
                String.valueOf(decodeError.getMessage()));
          }
          hasReportedDecodeError = true;
        });
    layout = trace.layout;
    tenantExtractor = extractors.getTenantExtractor();
    planExtractor = layout.hasPlan() ? extractors.getPlanExtractor().orElseThrow() : null;
    costExtractors =
        layout.costSources.stream().map(source -> selectCostExtractor(extractors, source)).toList();
    subkeyExtractors = layout.subkeySources.stream().map(extractors::getSubkeyExtractor).toList();
  }

  /**
   * Returns the function that reads a cost source, as in production: the app's extractor for a
   * payload field, or the library's for a header.
   */
  private static EventFunction<byte[], byte[], Long> selectCostExtractor(
      EventExtractors extractors, String source) {
    EventFunction<byte[], byte[], Long> fieldExtractor =
        extractors.getCostExtractor(source).orElse(null);
    return fieldExtractor != null
        ? fieldExtractor
        : (_, _, headers) -> HeaderValueReader.readCost(headers, source);
  }

  /**
   * Writes the costs, subkeys and plan to {@code row}, and returns the tenant, or null if the
   * record has none.
   */
  byte @Nullable [] extractFields(ConsumerRecord<byte[], byte[]> record, long[] row) {
    for (int i = 0; i < costExtractors.size(); i++) {
      TraceRowLayout.setCost(
          row,
          i,
          requireNonNullElse(extractValue(costExtractors.get(i), record), CostValues.MISSING));
    }
    for (int i = 0; i < subkeyExtractors.size(); i++) {
      layout.setSubkey(row, i, extractValue(subkeyExtractors.get(i), record));
    }
    if (planExtractor != null) {
      layout.setPlan(row, extractValue(planExtractor, record));
    }
    return extractValue(tenantExtractor, record);
  }

  private static <R> @Nullable R extractValue(
      EventFunction<byte[], byte[], R> extractor, ConsumerRecord<byte[], byte[]> record) {
    return extractor.apply(record.key(), record.value(), record.headers());
  }
}
