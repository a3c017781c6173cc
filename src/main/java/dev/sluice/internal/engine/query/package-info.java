/** Answers queries about a partition's tenants with reports, without changing stored state. */
@NullMarked
package dev.sluice.internal.engine.query;

import org.jspecify.annotations.NullMarked;
