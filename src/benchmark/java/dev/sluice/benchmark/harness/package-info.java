/** Runs the broker and the measured processes, generates their input, and verifies their output. */
package dev.sluice.benchmark.harness;
