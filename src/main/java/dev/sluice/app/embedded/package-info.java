/**
 * Runs a temporary single-node Kafka broker in a child JVM, for the demo, {@code --embedded-kafka}
 * and tests.
 */
@NullMarked
package dev.sluice.app.embedded;

import org.jspecify.annotations.NullMarked;
