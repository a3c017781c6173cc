package dev.sluice.internal.engine.spi;

import dev.sluice.policy.Downstream;
import dev.sluice.policy.Health;
import java.util.function.Supplier;

/**
 * One limiter's configuration for the shared cap.
 *
 * @param health called only in {@link #COORDINATOR_PARTITION}, which hosts the cap's coordinator
 */
public record CapConfig(Downstream downstream, Supplier<Health> health, int partition) {
  public static final int COORDINATOR_PARTITION = 0;
}
