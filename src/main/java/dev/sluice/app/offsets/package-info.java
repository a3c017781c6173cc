/**
 * Chooses initial source offsets, keeps a snapshot of the committed offsets, and recovers from
 * offsets that have expired or are out of range.
 */
@NullMarked
package dev.sluice.app.offsets;

import org.jspecify.annotations.NullMarked;
