/** Limits the rate of repeated log lines. */
@NullMarked
package dev.sluice.internal.log;

import org.jspecify.annotations.NullMarked;
