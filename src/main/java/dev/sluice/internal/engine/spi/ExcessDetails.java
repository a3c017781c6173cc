package dev.sluice.internal.engine.spi;

/**
 * Why an event was excess, for its retry record. It is stored with the event while that record is
 * deferred, because the policy may change in the meantime.
 *
 * @param retryAfterMs the estimated wait at the event's arrival
 * @param cause the limit and the policy's name, separated by a semicolon
 */
public record ExcessDetails(long retryAfterMs, String cause) {}
