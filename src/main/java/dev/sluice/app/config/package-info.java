/**
 * The validated settings of a deployment, as immutable values. {@link
 * dev.sluice.app.config.Configuration} is the root.
 */
@NullMarked
package dev.sluice.app.config;

import org.jspecify.annotations.NullMarked;
