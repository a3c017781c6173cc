package dev.sluice.internal.engine.spi;

import dev.sluice.event.Tenant;
import java.util.function.Predicate;

/** The partition that a limiter serves, and a test for whether a tenant belongs to it. */
public record PartitionOwnership(int partition, Predicate<Tenant> ownsTenant) {}
