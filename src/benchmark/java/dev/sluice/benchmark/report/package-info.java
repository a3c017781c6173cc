/** Renders benchmark results as Markdown tables and an SVG chart. */
package dev.sluice.benchmark.report;
