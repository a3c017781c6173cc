package dev.sluice.app.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BodyMemoryBudgetTest {
  private static final long MIB = 1 << 20;

  private final List<String> abortedTransfers = new ArrayList<>();
  private long nowNanos;
  private final BodyMemoryBudget budget = new BodyMemoryBudget(10 * MIB, () -> nowNanos);

  private BodyMemoryBudget.MemoryReservation createReservation(String name) {
    return budget.createReservation(() -> abortedTransfers.add(name));
  }

  @Test
  void admitsOneOversizedBodyAndAnyNumberOfSmallOnes() {
    BodyMemoryBudget.MemoryReservation oversizedReservation = createReservation("oversized");
    assertThat(oversizedReservation.tryReserve(20 * MIB)).isTrue();
    assertThat(createReservation("small").tryReserve(BodyMemoryBudget.SMALL_BODY_BYTES)).isTrue();
    assertThat(createReservation("large").tryReserve(MIB)).isFalse();
    oversizedReservation.close();
    assertThat(createReservation("large").tryReserve(MIB)).isTrue();
    assertThat(abortedTransfers).isEmpty();
  }

  @Test
  void abortsOnlyAsManyExpiredTransfersAsNecessary() {
    BodyMemoryBudget.MemoryReservation oldestReservation = createReservation("oldest");
    assertThat(oldestReservation.tryReserve(4 * MIB)).isTrue();
    assertThat(createReservation("second").tryReserve(4 * MIB)).isTrue();
    nowNanos += BodyMemoryBudget.GRACE_PERIOD.toNanos() - 1;
    assertThat(oldestReservation.tryReserve(5 * MIB)).isTrue();
    assertThat(createReservation("early").tryReserve(4 * MIB)).isFalse();
    nowNanos++;
    assertThat(createReservation("new").tryReserve(4 * MIB)).isTrue();
    assertThat(abortedTransfers).containsExactly("oldest");
    assertThat(oldestReservation.tryReserve(MIB)).as("an aborted reservation").isFalse();
    assertThat(abortedTransfers).containsExactly("oldest");
  }

  @Test
  void keepsTheReservationOfACompleteBody() {
    BodyMemoryBudget.MemoryReservation queuedReservation = createReservation("queued");
    assertThat(queuedReservation.tryReserve(9 * MIB)).isTrue();
    queuedReservation.markTransferComplete();
    nowNanos += 10 * BodyMemoryBudget.GRACE_PERIOD.toNanos();
    assertThat(createReservation("new").tryReserve(2 * MIB)).isFalse();
    assertThat(abortedTransfers).isEmpty();
  }
}
