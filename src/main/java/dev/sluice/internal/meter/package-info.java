/**
 * Implements the five rate-limit algorithms, and measures amounts over time. Time is always an
 * argument.
 */
@NullMarked
package dev.sluice.internal.meter;

import org.jspecify.annotations.NullMarked;
