/**
 * Admits, delays and releases the events of one partition, with no dependency on Kafka. {@link
 * dev.sluice.internal.engine.PartitionLimiter} is the entry point.
 */
@NullMarked
package dev.sluice.internal.engine;

import org.jspecify.annotations.NullMarked;
