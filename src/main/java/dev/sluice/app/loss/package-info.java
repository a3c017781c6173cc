/** Counts and reports the events that were deleted from Kafka before Sluice processed them. */
@NullMarked
package dev.sluice.app.loss;

import org.jspecify.annotations.NullMarked;
