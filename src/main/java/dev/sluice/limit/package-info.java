/**
 * Defines one rate limit: its algorithm, rate, burst and cost. Start at {@link
 * dev.sluice.limit.Limit}.
 */
@NullMarked
package dev.sluice.limit;

import org.jspecify.annotations.NullMarked;
