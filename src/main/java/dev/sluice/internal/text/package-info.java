/** Parses, formats and sanitizes text: units, enum names, topic names and unsafe characters. */
@NullMarked
package dev.sluice.internal.text;

import org.jspecify.annotations.NullMarked;
