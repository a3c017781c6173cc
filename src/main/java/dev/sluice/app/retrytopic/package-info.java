/**
 * Elects the primary among the deployments that share a retry topic, and purges its processed
 * records.
 */
@NullMarked
package dev.sluice.app.retrytopic;

import org.jspecify.annotations.NullMarked;
