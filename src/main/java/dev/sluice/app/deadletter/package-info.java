/**
 * Redrives dead letters through the retry topic exactly once, and stores the offsets that have been
 * redriven.
 */
@NullMarked
package dev.sluice.app.deadletter;

import org.jspecify.annotations.NullMarked;
