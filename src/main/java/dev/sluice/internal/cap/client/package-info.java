/**
 * Holds one partition's side of the shared cap: its pool of leased tokens, and the measurements
 * from which its demand is estimated.
 */
@NullMarked
package dev.sluice.internal.cap.client;

import org.jspecify.annotations.NullMarked;
