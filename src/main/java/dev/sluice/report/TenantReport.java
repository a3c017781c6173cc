package dev.sluice.report;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The current state of one tenant.
 *
 * @param name the tenant's {@linkplain dev.sluice.event.Tenant#toEscapedName escaped name}
 * @param partition the partition that owns the tenant
 * @param policy the name of the tenant's policy
 * @param plan the plan of the tenant's latest event, or null if none is known
 * @param limits the balance under each limit
 * @param heldBy the reason why the tenant's events are waiting
 * @param pausedAfter the reason of the dead letter that paused the tenant, {@code lost} after lost
 *     events, or null
 * @param resumesInMs the remaining pause after a send-back, or null
 * @param share the tenant's rate per second under the cap, or null unless the cap holds it
 * @param waitingEvents the number of events in the backlog
 * @param waitingBytes the total size of their keys and values
 * @param oldestAgeMs the age of the oldest waiting event
 * @param drainMs the estimated time to release the backlog with no new events, or null if it is not
 *     draining
 * @param rates the recent rates, or null unless they are {@linkplain Question#about being measured}
 * @param subkeys the subkey limits and backlogs, or null if there are none
 * @param shadow the result of the shadow limits, or null if there are none
 */
public record TenantReport(
    String name,
    int partition,
    String policy,
    @Nullable String plan,
    List<Balance> limits,
    Hold heldBy,
    @Nullable String pausedAfter,
    @Nullable Long resumesInMs,
    @Nullable Double share,
    long waitingEvents,
    long waitingBytes,
    long oldestAgeMs,
    @Nullable Long drainMs,
    @Nullable Rates rates,
    @Nullable Subkeys subkeys,
    @Nullable Shadow shadow) {

  /**
   * The remaining amount under one limit.
   *
   * @param limit the description of the limit
   * @param balance the amount that can be consumed now
   * @param capacity the maximum balance
   * @param binds whether the tenant is waiting for this limit, or will reach it first. No limit
   *     binds while all limits are full, or while the cap or a subkey limit holds the tenant
   */
  public record Balance(String limit, long balance, long capacity, boolean binds) {}

  /**
   * Events per second, averaged over the last ten seconds.
   *
   * @param offered events that arrived
   * @param released events that were released
   * @param refused events that were dropped or dead-lettered
   * @param wouldHold events that a shadow policy would not have passed immediately
   */
  public record Rates(double offered, double released, double refused, double wouldHold) {}

  /**
   * A tenant's subkey limits and backlogs.
   *
   * @param limits the descriptions of the limits that have a {@code per}
   * @param waiting the number of subkeys with a backlog
   * @param largest the subkeys with the largest backlogs
   */
  public record Subkeys(List<String> limits, long waiting, List<Subkey> largest) {}

  /**
   * The backlog of one subkey.
   *
   * @param name the subkey's escaped name
   * @param waitingEvents the number of events in its backlog
   */
  public record Subkey(String name, long waitingEvents) {}

  /**
   * The backlog that the shadow limits would cause.
   *
   * @param limits the descriptions of the shadow limits
   * @param waitingEvents the number of events that would be waiting
   * @param delayMs the time for which they would wait
   */
  public record Shadow(List<String> limits, long waitingEvents, long delayMs) {}

  /** Returns the rate of arriving events, or 0 if it is not being measured. */
  public double offeredPerSecond() {
    return rates == null ? 0 : rates.offered();
  }
}
