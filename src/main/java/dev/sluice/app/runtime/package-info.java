/**
 * Runs the limiter as a process: builds the topology, starts and restarts Kafka Streams, and
 * exposes the instance's status. The entry point is {@link
 * dev.sluice.app.runtime.SluiceApplication}.
 */
@NullMarked
package dev.sluice.app.runtime;

import org.jspecify.annotations.NullMarked;
