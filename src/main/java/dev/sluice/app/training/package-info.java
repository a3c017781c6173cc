/** The workload that the JVM records to create the launcher's ahead-of-time (AOT) cache. */
@NullMarked
package dev.sluice.app.training;

import org.jspecify.annotations.NullMarked;
