/**
 * The entry points of the Kafka Streams library: {@link dev.sluice.Sluice} builds a limiter, and
 * {@link dev.sluice.Throttled} is its handle in a topology.
 */
@NullMarked
package dev.sluice;

import org.jspecify.annotations.NullMarked;
