/**
 * Represents an event inside the library, independently of Kafka: its origin, bytes, cost and plan.
 */
@NullMarked
package dev.sluice.internal.event;

import org.jspecify.annotations.NullMarked;
