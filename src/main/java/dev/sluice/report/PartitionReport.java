package dev.sluice.report;

import dev.sluice.event.Stats;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One partition's response to a {@link Question}.
 *
 * @param partition the partition number
 * @param stats the partition's backlog size and totals
 * @param oldestAgeMs the age of the oldest waiting event, or 0 for a query about one tenant
 * @param pausedTenants the number of tenants that a dead letter has paused
 * @param heldTenants the number of tenants with a backlog, by cause. Empty for a query about one
 *     tenant
 * @param downstream the state of the cap, or null unless this partition coordinates it
 * @param tenants the tenants that the query selected
 */
public record PartitionReport(
    int partition,
    Stats stats,
    long oldestAgeMs,
    long pausedTenants,
    Map<Hold, Long> heldTenants,
    @Nullable DownstreamReport downstream,
    List<TenantReport> tenants) {}
