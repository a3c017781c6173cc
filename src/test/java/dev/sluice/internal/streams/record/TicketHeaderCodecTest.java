package dev.sluice.internal.streams.record;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.internal.engine.spi.ExcessDetails;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.event.RecordOrigin;
import dev.sluice.internal.streams.spec.TopologyNames;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TicketHeaderCodecTest {
  private final TicketHeaderCodec codec = createCodec("app");

  private static TicketHeaderCodec createCodec(String applicationId) {
    return new TicketHeaderCodec(new TopologyNames("limiter"), "retry", applicationId, 3);
  }

  @Test
  void recognizesOnlyOwnTicketsOfVersion2() {
    byte[] ticket =
        codec.format(
            new RecordOrigin("orders", 1, 42, 1000, 0),
            new ExcessDetails(5, "token-bucket 1/s;default"));

    assertThat(new String(ticket, UTF_8))
        .matches("2;[0-9a-z]{9};orders;1;42;1000;0;token-bucket 1/s;default");
    assertThat(codec.isOwnStoredEvent(ticket)).isTrue();
    assertThat(createCodec("other").isOwnStoredEvent(ticket)).isFalse();
    assertThat(codec.isOwnStoredEvent(Arrays.copyOf(ticket, 5))).isFalse();
    assertThat(codec.isOwnStoredEvent(null)).isFalse();
  }

  @Test
  void parsesOnlyTicketsInIssuerFormat() {
    AtomicInteger acceptedCount = new AtomicInteger();
    Fuzzer.fuzzText(
        20_000,
        List.of("app/limiter/3;1;1728000000000000;42;-5"),
        text -> {
          RetryTicket ticket = codec.parse(text);
          if (ticket != null) {
            acceptedCount.incrementAndGet();
            assertThat(text).startsWith("app/limiter/3;1;");
            assertThat(Stream.of(text.split(";")).skip(2).map(Long::valueOf))
                .containsExactly(ticket.backlogId(), ticket.number(), ticket.arrivedMs());
          }
        });

    assertThat(acceptedCount).hasValueGreaterThan(1000);
  }

  @Test
  void rejectsUnknownVersion() {
    assertThat(codec.parse("app/limiter/3;2;1;1;1")).isNull();
    assertThat(codec.parse("other/limiter/3;2;anything")).isNull();
  }
}
