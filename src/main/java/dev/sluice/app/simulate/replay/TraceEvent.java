package dev.sluice.app.simulate.replay;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.internal.event.Event;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Adapts a trace row to the limiter's {@link Event} interface. */
public record TraceEvent(TraceRowLayout layout, long[] row, @Nullable String plan)
    implements Event {
  /**
   * Restores a queued event. The plan is not stored, because the limiter reads it only on arrival.
   */
  static TraceEvent deserialize(TraceRowLayout layout, RawEvent raw) {
    ByteBuffer payload = ByteBuffer.wrap(requireNonNull(raw.value()));
    long[] row = new long[layout.getWidth()];
    row[TraceRowLayout.TIME_INDEX] = raw.origin().timestampMs();
    for (int i = TraceRowLayout.TIME_INDEX + 1; i < row.length; i++) {
      row[i] = payload.getLong();
    }
    return new TraceEvent(layout, row, null);
  }

  @Override
  public RecordOrigin origin() {
    return new RecordOrigin("", 0, 0, row[TraceRowLayout.TIME_INDEX], 0);
  }

  /**
   * Returns the size that the trace recorded for the event. The bytes of {@link #raw} are only a
   * placeholder of another size.
   */
  @Override
  public long getSizeBytes() {
    return TraceRowLayout.getSizeBytes(row);
  }

  @Override
  public RawEvent raw() {
    ByteBuffer payload = ByteBuffer.allocate((row.length - 1) * Long.BYTES);
    for (int i = TraceRowLayout.TIME_INDEX + 1; i < row.length; i++) {
      payload.putLong(row[i]);
    }
    return new RawEvent(origin(), null, payload.array(), List.of());
  }

  @Override
  public long readCost(String source) {
    return layout.getCost(row, source);
  }

  @Override
  public byte[] readSubkey(String source) {
    return layout.getSubkey(row, source);
  }
}
