package dev.sluice.app.http;

import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;

/**
 * Bounds the heap that large bodies occupy while they are transferred. A reservation that does not
 * fit aborts the transfers that have exceeded the grace period, oldest first, so a slow client
 * keeps memory only while no other needs it. A single body may exceed the capacity. Thread-safe.
 */
final class BodyMemoryBudget {
  /**
   * The largest body that needs no memory reservation. The connection limit bounds the total size
   * of such bodies.
   */
  static final int SMALL_BODY_BYTES = 64 << 10;

  static final Duration GRACE_PERIOD = Duration.ofSeconds(2);

  private final long capacityBytes;
  private final LongSupplier nanoClock;
  private final Set<MemoryReservation> abortableLeases = new LinkedHashSet<>();
  private long usedBytes;

  BodyMemoryBudget(long capacityBytes, LongSupplier nanoClock) {
    this.capacityBytes = capacityBytes;
    this.nanoClock = nanoClock;
  }

  /**
   * Creates an empty memory reservation for one body. {@code abortTransfer} must make the transfer
   * release its buffer.
   */
  MemoryReservation createReservation(Runnable abortTransfer) {
    return new MemoryReservation(abortTransfer);
  }

  /**
   * Releases and returns the oldest reservation other than {@code requester}, if its grace period
   * has expired.
   */
  private synchronized Optional<MemoryReservation> revokeExpiredReservation(
      MemoryReservation requester) {
    Optional<MemoryReservation> expiredReservation =
        abortableLeases.stream()
            .filter(reservation -> !requester.closed && !reservation.equals(requester))
            .findFirst()
            .filter(reservation ->
                nanoClock.getAsLong() - reservation.startNanos >= GRACE_PERIOD.toNanos());
    expiredReservation.ifPresent(MemoryReservation::close);
    return expiredReservation;
  }

  /** The memory reservation of one request or response body. */
  final class MemoryReservation implements AutoCloseable {
    private final Runnable abortTransfer;
    private long reservedBytes;
    private long startNanos;
    private boolean closed;

    private MemoryReservation(Runnable abortTransfer) {
      this.abortTransfer = abortTransfer;
    }

    /** Grows the reservation to {@code bodyBytes}. Returns false if that does not fit now. */
    boolean tryReserve(long bodyBytes) {
      while (bodyBytes > SMALL_BODY_BYTES && !tryGrowReservation(bodyBytes)) {
        Optional<MemoryReservation> expiredReservation = revokeExpiredReservation(this);
        if (expiredReservation.isEmpty()) {
          return false;
        }
        // Runs outside the lock, because it calls the other transfer's callbacks.
        expiredReservation.get().abortTransfer.run();
      }
      return true;
    }

    private boolean tryGrowReservation(long bodyBytes) {
      synchronized (BodyMemoryBudget.this) {
        long otherBytes = usedBytes - reservedBytes;
        if (closed || (otherBytes > 0 && otherBytes + bodyBytes > capacityBytes)) {
          return false;
        }
        if (abortableLeases.add(this)) {
          startNanos = nanoClock.getAsLong();
        }
        reservedBytes = bodyBytes;
        usedBytes = otherBytes + bodyBytes;
        return true;
      }
    }

    /**
     * Marks the body as fully transferred, so that its reservation is never revoked, and lasts
     * until {@link #close}.
     */
    void markTransferComplete() {
      synchronized (BodyMemoryBudget.this) {
        abortableLeases.remove(this);
      }
    }

    @Override
    public void close() {
      synchronized (BodyMemoryBudget.this) {
        abortableLeases.remove(this);
        usedBytes -= reservedBytes;
        reservedBytes = 0;
        closed = true;
      }
    }
  }
}
