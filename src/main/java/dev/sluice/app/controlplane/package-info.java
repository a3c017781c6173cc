/**
 * Stores the versioned policies and operator controls (pauses, overrides, purges and resets) on the
 * policies topic, and applies them while Sluice runs.
 */
@NullMarked
package dev.sluice.app.controlplane;

import org.jspecify.annotations.NullMarked;
