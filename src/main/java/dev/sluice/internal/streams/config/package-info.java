/** Recommends, validates and reads the Kafka Streams configuration of the host application. */
@NullMarked
package dev.sluice.internal.streams.config;

import org.jspecify.annotations.NullMarked;
