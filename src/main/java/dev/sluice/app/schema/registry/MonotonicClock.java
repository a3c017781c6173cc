package dev.sluice.app.schema.registry;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A monotonic clock with a sleep method, which tests replace to control time. */
interface MonotonicClock {
  MonotonicClock SYSTEM =
      new MonotonicClock() {
        @Override
        public long nowMs() {
          return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
        }

        @Override
        public void sleepMs(long millis) {
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
        }
      };

  long nowMs();

  void sleepMs(long millis);
}
