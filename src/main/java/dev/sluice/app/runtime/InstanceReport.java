package dev.sluice.app.runtime;

import dev.sluice.report.PartitionReport;
import java.util.List;

/**
 * The status of one instance. The component names are JSON fields of the HTTP API.
 *
 * @param problems messages for the operator
 * @param partitions the reports of the local partitions whose stream thread responded in time
 * @param current the rates over the last few seconds
 */
public record InstanceReport(
    String id,
    boolean ready,
    long policyVersion,
    List<String> problems,
    List<PartitionReport> partitions,
    ThroughputSeries.ThroughputSample current,
    ThroughputSeries series) {}
