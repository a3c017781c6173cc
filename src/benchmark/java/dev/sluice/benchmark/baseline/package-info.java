/**
 * The programs that Sluice is compared with. Each runs in its own JVM, started by {@link
 * BaselineMain}.
 */
package dev.sluice.benchmark.baseline;
