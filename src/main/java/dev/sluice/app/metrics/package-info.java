/** Exports an instance's metrics in the Prometheus format, with bounded label cardinality. */
@NullMarked
package dev.sluice.app.metrics;

import org.jspecify.annotations.NullMarked;
