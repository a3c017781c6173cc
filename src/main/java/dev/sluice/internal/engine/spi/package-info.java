/**
 * The interfaces and values that the engine exchanges with its host: the event sink, the stores and
 * the resource limits.
 */
@NullMarked
package dev.sluice.internal.engine.spi;

import org.jspecify.annotations.NullMarked;
