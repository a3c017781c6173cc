package dev.sluice.internal.streams.record;

import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.engine.spi.RetryTicket;
import dev.sluice.internal.event.RawEvent;

/** A record of the retry topic, as classified by {@link RetryRecordParser} for one limiter. */
public sealed interface RetryRecord {
  /** The retry record of an event that this deployment has already stored. */
  record StoredEvent() implements RetryRecord {}

  /** An excess event with a ticket of version 1, which names this partition as its issuer. */
  record TicketedEvent(RetryTicket ticket, RawEvent event) implements RetryRecord {}

  /** A marker that the engine sent to confirm ownership or to detect lost events. */
  record Probe(long probeId) implements RetryRecord {}

  /** A send-back or a dead letter, which joins the end of its tenant's queue. */
  record ResubmittedEvent(RawEvent event, ArrivalInfo arrival) implements RetryRecord {}

  /** A dead letter with the reason {@code malformed}, which must not reach the output. */
  record Malformed(RawEvent content) implements RetryRecord {}

  /** A record that another deployment on the same retry topic handles. */
  record OtherDeployment(String cause) implements RetryRecord {}

  /** A record that no deployment can process. */
  record Invalid(String cause) implements RetryRecord {}
}
