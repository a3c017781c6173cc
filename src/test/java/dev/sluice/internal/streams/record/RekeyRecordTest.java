package dev.sluice.internal.streams.record;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.event.Tenant;
import dev.sluice.fuzz.Fuzzer;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.event.RawEvent;
import dev.sluice.internal.event.RecordOrigin;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.Test;

class RekeyRecordTest {
  private static RekeyRecord.Event createEvent(
      String tenant, String topic, List<RawEvent.RawHeader> headers) {
    return new RekeyRecord.Event(
        Tenant.of(tenant),
        new RawEvent(new RecordOrigin(topic, 1, 2, 3, 0), null, new byte[] {9}, headers),
        ArrivalInfo.NEW);
  }

  private static byte[] pack(RekeyRecord.Event... events) {
    RekeyRecord.BatchBuilder batch = new RekeyRecord.BatchBuilder(events[0].tenant(), 0);
    for (RekeyRecord.Event event : events) {
      int sizeBefore = batch.getSizeBytes();
      batch.add(event);
      assertThat((long) batch.getSizeBytes() - sizeBefore)
          .isLessThanOrEqualTo(RekeyRecord.BatchBuilder.computeMaxBytes(event));
    }
    return batch.build().value();
  }

  private static RekeyRecord parse(byte[] value) {
    return RekeyRecord.parse(new byte[] {'a'}, value, new RecordHeaders());
  }

  @Test
  void batchMatchesFrozenBytes() {
    String frozen = "05026104696e0204060001020900026204696e0204060001020902026801";
    byte[] value =
        pack(
            createEvent("a", "in", List.of()),
            createEvent("b", "in", List.of(new RawEvent.RawHeader("h", null))));

    assertThat(HexFormat.of().formatHex(value)).isEqualTo(frozen);
    assertThat(((RekeyRecord.EventBatch) parse(value)).events())
        .extracting(event ->
            event.tenant()
                + " "
                + event.event().origin().describeLocation()
                + " "
                + event.event().headers().size())
        .containsExactly("a in-1 offset 2 0", "b in-1 offset 2 1");
  }

  @Test
  void batchWithOneInvalidEventIsMalformed() {
    RekeyRecord.Event valid =
        createEvent("a", "in", List.of(new RawEvent.RawHeader("€".repeat(100), new byte[5])));
    byte[] value = pack(valid, valid);

    assertThat(parse(Arrays.copyOf(value, value.length - 1)))
        .isInstanceOf(RekeyRecord.Malformed.class);
    assertThat(parse(pack(valid, createEvent("b", "not a topic", List.of()))))
        .isInstanceOf(RekeyRecord.Malformed.class);
    assertThat(parse(pack(valid, createEvent("b".repeat(1025), "in", List.of()))))
        .isInstanceOf(RekeyRecord.Malformed.class);
  }

  @Test
  void parsesMutatedBatchesWithoutThrowing() {
    Set<Class<?>> resultTypes = new HashSet<>();
    RekeyRecord.Event event =
        createEvent("a", "in", List.of(new RawEvent.RawHeader("h", new byte[2])));
    Fuzzer.fuzzBytes(
        20_000,
        List.of(pack(event, event, event)),
        value -> resultTypes.add(parse(value).getClass()));

    assertThat(resultTypes).contains(RekeyRecord.EventBatch.class, RekeyRecord.Malformed.class);
  }
}
