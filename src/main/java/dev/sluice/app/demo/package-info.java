/**
 * The {@code sluice demo} scenario: synthetic producers, a simulated downstream, and a consumer
 * that verifies the output.
 */
@NullMarked
package dev.sluice.app.demo;

import org.jspecify.annotations.NullMarked;
