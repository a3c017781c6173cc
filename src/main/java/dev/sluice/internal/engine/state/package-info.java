/**
 * Holds a partition's tenant states, subkey states and event queues: caching, loading, writing and
 * migration to new policies.
 */
@NullMarked
package dev.sluice.internal.engine.state;

import org.jspecify.annotations.NullMarked;
