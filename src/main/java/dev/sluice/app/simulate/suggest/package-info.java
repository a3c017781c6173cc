/**
 * Searches for the lowest limits that meet a p99 delay target, and writes them as a configuration.
 */
@NullMarked
package dev.sluice.app.simulate.suggest;

import org.jspecify.annotations.NullMarked;
