/** Reads recorded events from CSV files, JSON Lines files and Kafka topics into a trace. */
@NullMarked
package dev.sluice.app.simulate.source;

import org.jspecify.annotations.NullMarked;
