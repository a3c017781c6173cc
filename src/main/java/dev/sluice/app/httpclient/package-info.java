/**
 * Sends HTTP requests for JSON, with bounds on time and size, to the schema registry, Prometheus
 * and other instances.
 */
@NullMarked
package dev.sluice.app.httpclient;

import org.jspecify.annotations.NullMarked;
