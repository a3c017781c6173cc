/** Turns the engine's output into records, and forwards them to the topology's sinks. */
@NullMarked
package dev.sluice.internal.streams.output;

import org.jspecify.annotations.NullMarked;
