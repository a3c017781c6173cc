/**
 * Fetches and caches schemas from a schema registry, and distinguishes a registry outage from an
 * invalid event.
 */
@NullMarked
package dev.sluice.app.schema.registry;

import org.jspecify.annotations.NullMarked;
