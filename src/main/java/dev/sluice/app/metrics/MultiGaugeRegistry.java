package dev.sluice.app.metrics;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gauges whose series are replaced before each scrape. The series of a label value that is no
 * longer supplied is removed.
 */
final class MultiGaugeRegistry {
  private final MeterRegistry registry;
  private final Map<String, MultiGauge> gaugesByName = new HashMap<>();

  MultiGaugeRegistry(MeterRegistry registry) {
    this.registry = registry;
  }

  /** Sets an unlabelled gauge, or removes its series if {@code value} is null. */
  void setValue(String name, String help, @Nullable Number value) {
    replaceSeries(
        name, help, value == null ? List.of() : List.of(MultiGauge.Row.of(Tags.empty(), value)));
  }

  /** Exports one series with the value 1 for each element of {@code labels}. */
  void setIndicatorSeries(String name, String help, List<Tags> labels) {
    replaceSeries(
        name,
        help,
        labels.stream().<MultiGauge.Row<?>>map(tags -> MultiGauge.Row.of(tags, 1)).toList());
  }

  void setValuesByLabel(
      String name, String help, String label, Map<String, ? extends Number> values) {
    List<MultiGauge.Row<?>> rows = new ArrayList<>();
    values.forEach(
        (labelValue, value) -> rows.add(MultiGauge.Row.of(Tags.of(label, labelValue), value)));
    replaceSeries(name, help, rows);
  }

  private void replaceSeries(String name, String help, List<MultiGauge.Row<?>> rows) {
    gaugesByName
        .computeIfAbsent(
            name, _ -> MultiGauge.builder("sluice." + name).description(help).register(registry))
        .register(rows, true);
  }
}
