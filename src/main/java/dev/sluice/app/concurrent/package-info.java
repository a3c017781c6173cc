/** Runs periodic background tasks so that a failure is logged and does not cancel them. */
@NullMarked
package dev.sluice.app.concurrent;

import org.jspecify.annotations.NullMarked;
