/**
 * Replays a trace through the production limiter in virtual time. The entry point is {@link
 * dev.sluice.app.simulate.replay.ReplayEngine}.
 */
@NullMarked
package dev.sluice.app.simulate.replay;

import org.jspecify.annotations.NullMarked;
