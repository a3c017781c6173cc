/**
 * Computes an event's costs, its wait under a list of limits, and whether it is excess, for
 * enforcement and for shadow mode.
 */
@NullMarked
package dev.sluice.internal.engine.metering;

import org.jspecify.annotations.NullMarked;
