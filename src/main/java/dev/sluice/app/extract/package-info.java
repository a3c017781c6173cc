/**
 * Extracts the tenant, plan, subkey and cost of an event from its key, headers or payload fields.
 * {@link dev.sluice.app.extract.EventExtractors} is the entry point.
 */
@NullMarked
package dev.sluice.app.extract;

import org.jspecify.annotations.NullMarked;
