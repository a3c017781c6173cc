/**
 * Stores recorded events for replay, sorted on disk within a heap budget. Also holds the prefetcher
 * and progress listener that the stages of a simulation share.
 */
@NullMarked
package dev.sluice.app.simulate.trace;

import org.jspecify.annotations.NullMarked;
