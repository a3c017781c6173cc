/**
 * The HTTP server, on Jetty: access control, request limits, and routing to the health checks, the
 * metrics, the API and the console.
 */
@NullMarked
package dev.sluice.app.http;

import org.jspecify.annotations.NullMarked;
