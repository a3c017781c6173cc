/** Renders simulation results as text, JSON and HTML. */
@NullMarked
package dev.sluice.app.simulate.report;

import org.jspecify.annotations.NullMarked;
