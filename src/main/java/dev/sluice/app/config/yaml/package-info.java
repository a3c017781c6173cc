/**
 * Parses YAML text into a tree of nodes with source locations, within size limits, and collects the
 * errors that are reported against those locations.
 */
@NullMarked
package dev.sluice.app.config.yaml;

import org.jspecify.annotations.NullMarked;
