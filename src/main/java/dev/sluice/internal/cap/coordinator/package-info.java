/**
 * Computes the effective rate of the shared cap (warm-up, feedback control and circuit breaker),
 * and divides that rate among partitions as token leases.
 */
@NullMarked
package dev.sluice.internal.cap.coordinator;

import org.jspecify.annotations.NullMarked;
