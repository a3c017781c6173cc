/**
 * Periodically checks a running instance: changes to its topics and deployment, broker
 * reachability, and the snapshots to store.
 */
@NullMarked
package dev.sluice.app.runtime.monitor;

import org.jspecify.annotations.NullMarked;
