package dev.sluice.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.event.Tenant;
import dev.sluice.internal.event.CostValues;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.limit.Cost;
import java.util.Arrays;
import java.util.List;

/** An event whose key is its tenant, whose offset is its id, and whose first header is its cost. */
public record TestEvent(RawEvent raw, String plan) implements Event {
  public static final Cost COST = Cost.of("cost");

  TestEvent(RawEvent raw) {
    this(raw, null);
  }

  TestEvent withPlan(String newPlan) {
    return new TestEvent(raw, newPlan);
  }

  public static TestEvent of(
      long id, String tenant, int partition, long timestampMs, String cost, int valueBytes) {
    byte[] value = new byte[valueBytes];
    Arrays.fill(value, (byte) id);
    List<RawEvent.RawHeader> headers =
        cost == null ? List.of() : List.of(new RawEvent.RawHeader("cost", cost.getBytes(UTF_8)));
    RecordOrigin origin = new RecordOrigin("input", partition, id, timestampMs, 0);
    return new TestEvent(new RawEvent(origin, tenant.getBytes(UTF_8), value, headers));
  }

  @Override
  public RecordOrigin origin() {
    return raw.origin();
  }

  @Override
  public long readCost(String source) {
    return raw.headers().isEmpty()
        ? CostValues.MISSING
        : CostValues.parse(new String(raw.headers().getFirst().value(), UTF_8));
  }

  /**
   * Interprets {@code source} as a subkey count, and returns the input partition modulo that count.
   */
  @Override
  public byte[] readSubkey(String source) {
    return Integer.toString(origin().partition() % Integer.parseInt(source)).getBytes(UTF_8);
  }

  long getId() {
    return origin().offset();
  }

  Tenant getTenant() {
    return Tenant.of(raw.key());
  }

  String describeContent() {
    return getTenant()
        + " "
        + Arrays.hashCode(raw.value())
        + " "
        + readCost("cost")
        + " "
        + origin().withAttempts(0);
  }
}
