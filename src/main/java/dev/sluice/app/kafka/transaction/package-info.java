/**
 * Inspects, fences and aborts Kafka transactions through the admin API. The monitors in {@code
 * app.fencing} decide when to do so.
 */
@NullMarked
package dev.sluice.app.kafka.transaction;

import org.jspecify.annotations.NullMarked;
