/**
 * Detects orphaned and hanging transactions that block a deployment's partitions, and aborts or
 * reports them.
 */
@NullMarked
package dev.sluice.app.fencing;

import org.jspecify.annotations.NullMarked;
