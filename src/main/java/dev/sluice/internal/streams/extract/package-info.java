/**
 * Calls the user's serdes and functions to read the tenant, plan, cost and subkey of an event, and
 * classifies their failures.
 */
@NullMarked
package dev.sluice.internal.streams.extract;

import org.jspecify.annotations.NullMarked;
