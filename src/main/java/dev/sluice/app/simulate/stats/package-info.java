/** Accumulates the outcomes of a replay: event counts, delay percentiles, peaks and time series. */
@NullMarked
package dev.sluice.app.simulate.stats;

import org.jspecify.annotations.NullMarked;
