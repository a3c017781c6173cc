/**
 * Connects the engine to Kafka Streams state stores and commits, and enforces the disk and heap
 * budgets.
 */
@NullMarked
package dev.sluice.internal.streams.store;

import org.jspecify.annotations.NullMarked;
