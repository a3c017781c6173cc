/** Decides what holds an event: a pause, a block, a limit or the cap. */
@NullMarked
package dev.sluice.internal.engine.hold;

import org.jspecify.annotations.NullMarked;
