/**
 * Reads and writes the deployment topic, which stores a deployment's settings and drain state as
 * checksummed JSON records. Also defines how instances identify themselves in the consumer group.
 */
@NullMarked
package dev.sluice.app.deployment;

import org.jspecify.annotations.NullMarked;
