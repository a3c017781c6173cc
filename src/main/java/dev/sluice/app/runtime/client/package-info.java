/**
 * Extends the consumer and producer of each stream thread, to adapt poll timeouts, pause drained
 * inputs, verify aborts and track progress.
 */
@NullMarked
package dev.sluice.app.runtime.client;

import org.jspecify.annotations.NullMarked;
