/**
 * Prepares each start of Kafka Streams: rejects unsafe configuration changes, orders the
 * provisioning steps, and discards stale local state.
 */
@NullMarked
package dev.sluice.app.startup;

import org.jspecify.annotations.NullMarked;
