/** The command line of the benchmark, which measures Sluice and its baselines on a real broker. */
package dev.sluice.benchmark;
