/**
 * Manages temporary directories that are cleaned up even after a kill, and loads native libraries
 * through them.
 */
@NullMarked
package dev.sluice.app.tempfiles;

import org.jspecify.annotations.NullMarked;
