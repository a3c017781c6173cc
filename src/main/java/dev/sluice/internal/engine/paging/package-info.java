/**
 * Keeps the backlogs that exceed the heap budget in the store, and loads each when it is needed.
 */
@NullMarked
package dev.sluice.internal.engine.paging;

import org.jspecify.annotations.NullMarked;
