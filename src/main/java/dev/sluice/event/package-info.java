/**
 * Value types that describe events: the tenant, the dead-letter reason, backlog totals, and the
 * limits of a target topic.
 */
@NullMarked
package dev.sluice.event;

import org.jspecify.annotations.NullMarked;
