/** The workloads, listed in {@link WorkloadCatalog}, and the procedure that measures each. */
package dev.sluice.benchmark.workload;
