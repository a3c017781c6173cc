/**
 * Queries, reports and counters that describe a running limiter. {@link dev.sluice.Throttled}
 * returns them.
 */
@NullMarked
package dev.sluice.report;

import org.jspecify.annotations.NullMarked;
