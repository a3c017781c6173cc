/**
 * Identifies the constraint that an invalid API argument violates, so that a caller can add advice
 * in its own terms.
 */
@NullMarked
package dev.sluice.internal.validation;

import org.jspecify.annotations.NullMarked;
