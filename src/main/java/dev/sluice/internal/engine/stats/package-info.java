/** Tracks a partition's busiest tenants and their recent event rates in constant memory. */
@NullMarked
package dev.sluice.internal.engine.stats;

import org.jspecify.annotations.NullMarked;
