/**
 * Measures the downstream's consumer lag and Prometheus load, which drive the adaptive cap and the
 * circuit breaker.
 */
@NullMarked
package dev.sluice.app.downstream;

import org.jspecify.annotations.NullMarked;
