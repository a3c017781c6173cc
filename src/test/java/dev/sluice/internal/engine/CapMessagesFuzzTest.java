package dev.sluice.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.fuzz.PropertyRunner;
import dev.sluice.internal.cap.protocol.CapMessage;
import dev.sluice.internal.cap.protocol.TokenLease;
import dev.sluice.internal.engine.cap.CapCodec;
import dev.sluice.internal.engine.cap.CapMessageParser;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * No record on the shares topic may stop a limiter, or stall the cap for more than a few rounds.
 */
class CapMessagesFuzzTest {
  private static final int CAP_PER_SECOND = 200;

  private static CapHarness startSaturatingLoad() {
    CapHarness capHarness = new CapHarness(2, CapHarness.createCap(CAP_PER_SECOND + "/s", 100));
    capHarness.startSender("a", 0, CAP_PER_SECOND);
    capHarness.startSender("b", 1, CAP_PER_SECOND);
    capHarness.runFor(1000);
    return capHarness;
  }

  @Test
  void countsAndIgnoresInvalidMessages() {
    CapHarness capHarness = startSaturatingLoad();
    long wallMs = capHarness.getWallMs();
    List<byte[]> samples =
        List.of(
            CapCodec.encode(
                new CapMessage.Demand(
                    1,
                    wallMs,
                    3,
                    List.of(new CapMessage.DemandBucket(1, 200)),
                    1,
                    0,
                    true,
                    25,
                    25)),
            CapCodec.encode(
                new CapMessage.Grant(
                    3,
                    wallMs,
                    25,
                    100,
                    250,
                    false,
                    false,
                    List.of(new TokenLease(wallMs, wallMs + 300, 2)))));
    PartitionLimiter<TestEvent> limiter = capHarness.harnesses.getFirst().limiter;
    AtomicInteger validCount = new AtomicInteger();
    AtomicInteger invalidCount = new AtomicInteger(1);

    assertThat(limiter.onCapMessage(null)).isFalse();
    Fuzzer.fuzzBytes(
        20_000,
        samples,
        bytes -> {
          if (CapMessageParser.parse(bytes, 2) == null) {
            assertThat(limiter.onCapMessage(bytes)).isFalse();
            invalidCount.incrementAndGet();
          } else {
            validCount.incrementAndGet();
          }
        });
    capHarness.runFor(3000);

    assertThat(validCount).hasValueGreaterThan(2000);
    assertThat(limiter.getStats().ignored()).isEqualTo(invalidCount.get());
    assertThat(capHarness.measureRate("", 2000, 4000)).isGreaterThan(0.95 * CAP_PER_SECOND);
    capHarness.assertCapBound();
  }

  @Test
  void recoversFromMessageWithExtremeValues() {
    assertRecoveryFromExtremeValues(30);
  }

  @Tag("slow")
  @Test
  void recoversFromManyMessagesWithExtremeValues() {
    assertRecoveryFromExtremeValues(300);
  }

  private static void assertRecoveryFromExtremeValues(int messageCount) {
    AtomicInteger acceptedCount = new AtomicInteger();
    PropertyRunner.checkProperty(
        messageCount,
        random -> {
          CapHarness capHarness = startSaturatingLoad();
          boolean isDemand = random.pickOne(true, false);
          LimiterHarness receiver = capHarness.harnesses.get(isDemand ? 0 : random.nextInt(0, 1));
          long wallMs = capHarness.getWallMs();
          byte[] message =
              isDemand
                  ? CapCodec.encode(createDemand(random, wallMs))
                  : CapCodec.encode(createGrant(random, wallMs));
          acceptedCount.addAndGet(receiver.limiter.onCapMessage(message) ? 1 : 0);
          capHarness.runFor(8000);

          // A forged grant may have drained a backlog, after which its tenant is not delayed.
          for (String tenant : List.of("a", "b")) {
            assertThat(capHarness.measureRate(tenant, 7000, 9000))
                .isGreaterThan(0.4 * CAP_PER_SECOND);
          }
        });

    assertThat(acceptedCount).hasValueGreaterThan(messageCount / 3);
  }

  private static CapMessage.Demand createDemand(PropertyRunner random, long wallMs) {
    return new CapMessage.Demand(
        random.nextInt(0, 1),
        pickNumber(random, wallMs),
        pickNumber(random, 3),
        List.of(new CapMessage.DemandBucket(pickDouble(random), pickDouble(random))),
        pickNumber(random, 1),
        pickNumber(random, 0),
        random.pickOne(true, false),
        pickNumber(random, 25),
        pickNumber(random, 25));
  }

  private static CapMessage.Grant createGrant(PropertyRunner random, long wallMs) {
    return new CapMessage.Grant(
        pickNumber(random, 3),
        pickNumber(random, wallMs),
        pickNumber(random, 25),
        pickDouble(random),
        pickNumber(random, 250),
        random.pickOne(true, false),
        random.pickOne(true, false),
        List.of(
            new TokenLease(
                pickNumber(random, wallMs),
                pickNumber(random, wallMs + 300),
                pickNumber(random, 2))));
  }

  private static long pickNumber(PropertyRunner random, long typicalValue) {
    return random.nextInt(0, 3) > 0
        ? typicalValue
        : random.pickOne(
            0L,
            -1L,
            10_000L,
            1_000_000_000L,
            200_000_000_000_000L,
            Long.MAX_VALUE / 1024,
            Long.MAX_VALUE,
            Long.MIN_VALUE);
  }

  private static double pickDouble(PropertyRunner random) {
    return random.nextInt(0, 2) > 0
        ? 100
        : random.pickOne(0.0, 1e-9, 1e30, Double.MAX_VALUE, Double.NaN);
  }
}
