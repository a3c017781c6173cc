/**
 * Assigns limits to tenants ({@link dev.sluice.policy.Policies}) and configures the cap and circuit
 * breaker that protect the downstream ({@link dev.sluice.policy.Downstream}).
 */
@NullMarked
package dev.sluice.policy;

import org.jspecify.annotations.NullMarked;
