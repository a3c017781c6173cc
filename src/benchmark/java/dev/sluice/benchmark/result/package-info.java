/** The metrics, samples and performance targets of a benchmark run. */
package dev.sluice.benchmark.result;
