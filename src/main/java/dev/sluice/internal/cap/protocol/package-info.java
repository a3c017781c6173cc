/**
 * Defines the messages that partitions exchange with the cap coordinator: demands, grants and token
 * leases.
 */
@NullMarked
package dev.sluice.internal.cap.protocol;

import org.jspecify.annotations.NullMarked;
