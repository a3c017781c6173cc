/**
 * Describes one limiter: its settings, and the names and settings of its nodes, stores and internal
 * topics.
 */
@NullMarked
package dev.sluice.internal.streams.spec;

import org.jspecify.annotations.NullMarked;
