package dev.sluice.internal.engine.hold;

/** What a hold applies to, from the narrowest to the widest. */
public enum HoldScope {
  /** One queue: its subkey's limits hold it, or its head event is unavailable. */
  QUEUE,

  /** All queues of a tenant: its limits, a pause or a block. */
  TENANT,

  /** All tenants: the cap or its circuit breaker. */
  CAP
}
