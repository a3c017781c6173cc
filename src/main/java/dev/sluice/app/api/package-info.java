/**
 * The operations on a deployment, with their request and reply types, independent of the HTTP
 * server. Queries gather the reports of all instances.
 */
@NullMarked
package dev.sluice.app.api;

import org.jspecify.annotations.NullMarked;
