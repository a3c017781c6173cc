/**
 * Defines the Kafka records that a limiter reads and writes: headers, timestamps, sizes and
 * partitions.
 */
@NullMarked
package dev.sluice.internal.streams.record;

import org.jspecify.annotations.NullMarked;
