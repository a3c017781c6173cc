/**
 * Enforces the shared cap within one partition: fair queuing among tenants, and the exchange of
 * demands and grants with the coordinator.
 */
@NullMarked
package dev.sluice.internal.engine.cap;

import org.jspecify.annotations.NullMarked;
