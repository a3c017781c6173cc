/** Accesses Kafka outside the Streams topology: topics, consumer groups, offsets and records. */
@NullMarked
package dev.sluice.app.kafka;

import org.jspecify.annotations.NullMarked;
