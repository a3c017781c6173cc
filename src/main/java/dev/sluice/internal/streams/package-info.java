/** Builds the Kafka Streams topology of a limiter, and runs the engine inside each stream task. */
@NullMarked
package dev.sluice.internal.streams;

import org.jspecify.annotations.NullMarked;
