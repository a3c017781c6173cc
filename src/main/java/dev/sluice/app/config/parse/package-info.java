/**
 * Validates YAML nodes, environment variables and flags, and binds them to settings and policies.
 * {@link dev.sluice.app.config.parse.ConfigurationLoader} is the entry point.
 */
@NullMarked
package dev.sluice.app.config.parse;

import org.jspecify.annotations.NullMarked;
