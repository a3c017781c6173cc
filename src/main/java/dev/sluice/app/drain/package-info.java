/**
 * Drains a deployment, and transfers input offsets between it and the downstream consumer groups.
 */
@NullMarked
package dev.sluice.app.drain;

import org.jspecify.annotations.NullMarked;
