package dev.sluice.internal.engine.spi;

/**
 * The position in its queue of an event that stored formats 1 to 4 kept only on the retry topic.
 *
 * @param backlogId the id of the queue. A partition never reuses an id, so a stale ticket matches
 *     no queue
 * @param number the sequence number among the events that the queue has sent to the retry topic
 * @param arrivedMs the monotonic time at which the event began to wait
 */
public record RetryTicket(long backlogId, long number, long arrivedMs) {}
