package dev.sluice.benchmark.workload;

import static dev.sluice.benchmark.baseline.Implementation.BUCKET4J_LIMITER;
import static dev.sluice.benchmark.baseline.Implementation.LIBRARY;
import static dev.sluice.benchmark.baseline.Implementation.PASS_THROUGH;
import static dev.sluice.benchmark.baseline.Implementation.REDIS_LIMITER;
import static dev.sluice.benchmark.baseline.Implementation.ROCKSDB_LIMITER;
import static dev.sluice.benchmark.baseline.Implementation.SLUICE;
import static dev.sluice.benchmark.baseline.Implementation.TYPED_PASS_THROUGH;
import static java.util.stream.Collectors.joining;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.benchmark.baseline.TenantLocation;
import dev.sluice.benchmark.harness.EventGenerator;
import dev.sluice.benchmark.harness.SubjectSpec;
import dev.sluice.benchmark.result.Metric;
import dev.sluice.benchmark.result.PerformanceTarget;
import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Defines every workload and its performance targets. By default, events are 200 bytes, keyed by
 * tenant, on 4 partitions.
 */
public final class WorkloadCatalog {
  private static final EventGenerator THOUSAND_TENANTS = EventGenerator.ofRandomTenants(1000);
  private static final EventGenerator MILLION_TENANTS = EventGenerator.ofRandomTenants(1_000_000);

  /** About ten times the rate of one of 1,000 tenants at maximum throughput. */
  private static final Limit NON_BINDING_LIMIT = Limit.tokenBucket("5000/s", 5000);

  private static final Limit HUNDRED_PER_SECOND = Limit.tokenBucket("100/s", 100);
  private static final Limit HUNDRED_PER_HOUR = Limit.tokenBucket("100/h", 100);
  private static final Limit TEN_PER_SECOND = Limit.tokenBucket("10/s", 10);

  private WorkloadCatalog() {}

  public static List<Workload> createAll() {
    return Stream.of(
            createPassThroughWorkloads(),
            createVariantWorkloads(),
            createBacklogWorkloads(),
            createDownstreamCapWorkloads(),
            createScaleWorkloads(),
            createOverheadWorkloads())
        .flatMap(List::stream)
        .toList();
  }

  private static List<Workload> createPassThroughWorkloads() {
    return List.of(
        new Workload(
            "thousand",
            "1,000 tenants under their limits",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS,
                NON_BINDING_LIMIT,
                SLUICE,
                PASS_THROUGH,
                ROCKSDB_LIMITER,
                REDIS_LIMITER,
                BUCKET4J_LIMITER),
            createThroughputTarget(PASS_THROUGH).atLeast(1.25),
            createThroughputTarget(ROCKSDB_LIMITER).atLeast(4),
            createThroughputTarget(REDIS_LIMITER).atLeast(5),
            createThroughputTarget(BUCKET4J_LIMITER).atLeast(0.9)),
        new Workload(
            "million",
            "1,000,000 tenants under their limits",
            ThroughputMeasurement.of(
                MILLION_TENANTS,
                HUNDRED_PER_SECOND,
                SLUICE,
                PASS_THROUGH,
                ROCKSDB_LIMITER,
                BUCKET4J_LIMITER),
            createThroughputTarget(PASS_THROUGH).atLeast(1),
            createThroughputTarget(ROCKSDB_LIMITER).atLeast(10),
            createThroughputTarget(BUCKET4J_LIMITER).atLeast(1)),
        new Workload(
            "stored",
            "1,000,000 tenants at 100/h, every balance stored",
            ThroughputMeasurement.of(MILLION_TENANTS, HUNDRED_PER_HOUR, SLUICE, ROCKSDB_LIMITER),
            createThroughputTarget(ROCKSDB_LIMITER).atLeast(3)),
        new Workload(
            "header",
            "tenant in a header, against a pass-through that repartitions",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS.withTenantLocation(TenantLocation.HEADER),
                NON_BINDING_LIMIT,
                SLUICE,
                PASS_THROUGH),
            createThroughputTarget(PASS_THROUGH).atLeast(1.5)),
        new Workload(
            "json",
            "tenant in a JSON field, against a pass-through that repartitions",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS.withTenantLocation(TenantLocation.JSON),
                NON_BINDING_LIMIT,
                SLUICE,
                PASS_THROUGH),
            createThroughputTarget(PASS_THROUGH).atLeast(1.5)),
        new Workload(
            "latency",
            "end-to-end latency at 10,000 events/s",
            new LatencyMeasurement(
                createSpecs(
                    THOUSAND_TENANTS,
                    NON_BINDING_LIMIT,
                    SLUICE,
                    PASS_THROUGH,
                    ROCKSDB_LIMITER,
                    REDIS_LIMITER,
                    BUCKET4J_LIMITER),
                10_000,
                _ -> true),
            PerformanceTarget.of(SLUICE.label, Metric.LATENCY_P99).relativeTo(PASS_THROUGH.label)));
  }

  private static List<Workload> createVariantWorkloads() {
    List<SubjectSpec> algorithmSpecs =
        Stream.of(Algorithm.values())
            .map(algorithm ->
                SubjectSpec.of(
                        SLUICE,
                        THOUSAND_TENANTS,
                        new Limit(algorithm, NON_BINDING_LIMIT.rate(), 5000, Cost.EVENTS))
                    .withLabel(algorithm.toString()))
            .toList();
    SubjectSpec onePolicy =
        SubjectSpec.of(SLUICE, MILLION_TENANTS, HUNDRED_PER_SECOND).withLabel("one policy");
    return List.of(
        new Workload(
            "algorithms",
            "each algorithm, with 1,000 tenants",
            new ThroughputMeasurement(algorithmSpecs),
            algorithmSpecs.stream()
                .skip(1)
                .map(spec ->
                    PerformanceTarget.of(spec.label(), Metric.THROUGHPUT)
                        .relativeTo("token-bucket"))
                .toList()),
        new Workload(
            "large",
            "events of 20 KB",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS.withValueBytes(20_000), HUNDRED_PER_SECOND, SLUICE, PASS_THROUGH),
            createThroughputTarget(PASS_THROUGH)),
        new Workload(
            "partitions",
            "64 partitions",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS.withPartitionCount(64), NON_BINDING_LIMIT, SLUICE, PASS_THROUGH),
            createThroughputTarget(PASS_THROUGH).atLeast(1)),
        new Workload(
            "policies",
            "2,500 policies by pattern and 2,500 overrides by name, with 1,000,000 tenants",
            new ThroughputMeasurement(
                onePolicy.withPolicies(generateManyPoliciesYaml()).withLabel("5,000 policies"),
                onePolicy),
            PerformanceTarget.of("5,000 policies", Metric.THROUGHPUT).relativeTo("one policy")),
        new Workload(
            "library",
            "the library, with a Jackson serde",
            ThroughputMeasurement.of(
                THOUSAND_TENANTS, NON_BINDING_LIMIT, LIBRARY, TYPED_PASS_THROUGH),
            PerformanceTarget.of(LIBRARY.label, Metric.THROUGHPUT)
                .relativeTo(TYPED_PASS_THROUGH.label)));
  }

  /**
   * Generates 2,500 prefix or suffix patterns and 2,500 exact names. Most tenants match none of
   * them, which is the slowest case.
   */
  private static String generateManyPoliciesYaml() {
    String policyTemplate = "  - {name: %s, tenants: [\"%s\"], limits: [{rate: %d/s}]}\n";
    return IntStream.range(0, 2500)
        .mapToObj(i -> {
          String pattern = i % 2 == 0 ? "tenant-" + (20_000 + i) + "*" : "*-" + (30_000 + i);
          return policyTemplate.formatted("group-" + i, pattern, 100 + i)
              + policyTemplate.formatted("override-" + i, "tenant-" + i * 397, 200 + i);
        })
        .collect(joining());
  }

  private static List<Workload> createBacklogWorkloads() {
    // The flooding tenant sends 100 of every 101 events.
    IntPredicate isLowRateTenantEvent = eventNumber -> eventNumber % 101 == 0;
    EventGenerator floodEvents =
        EventGenerator.ofTenantFunction(
            1001,
            eventNumber ->
                isLowRateTenantEvent.test(eventNumber) ? eventNumber / 101 % 1000 : 1000);
    List<Integer> ratesPerSecond = List.of(10, 1000, 50_000);
    return List.of(
        new Workload(
            "flood",
            "filling and draining a backlog of 5,000,000 events",
            new BacklogMeasurement(
                createSpecs(
                    EventGenerator.ofRandomTenants(100), TEN_PER_SECOND, SLUICE, ROCKSDB_LIMITER),
                List.of(5_000_000, 5_000_000),
                true),
            PerformanceTarget.of(SLUICE.label, Metric.INGEST_THROUGHPUT)
                .relativeTo(ROCKSDB_LIMITER.label)
                .atLeast(2.5),
            PerformanceTarget.of(SLUICE.label, Metric.INPUT_COMMIT_THROUGHPUT)
                .relativeTo(ROCKSDB_LIMITER.label),
            PerformanceTarget.of(SLUICE.label, Metric.RETRY_READ_BACK_THROUGHPUT)
                .relativeTo(ROCKSDB_LIMITER.label),
            PerformanceTarget.of(SLUICE.label, Metric.DRAIN_THROUGHPUT)
                .relativeTo(ROCKSDB_LIMITER.label)
                .atLeast(3),
            PerformanceTarget.of(SLUICE.label, Metric.DRAIN_END_TO_START_RATIO).atLeast(1)),
        new Workload(
            "isolation",
            "latency of low-rate tenants while one sends 100,000/s under a limit of 1,000/s",
            new LatencyMeasurement(
                createSpecs(floodEvents, Limit.tokenBucket("1000/s", 1000), SLUICE, PASS_THROUGH),
                101_000,
                isLowRateTenantEvent),
            PerformanceTarget.of(SLUICE.label, Metric.LATENCY_P99)
                .relativeTo(PASS_THROUGH.label)
                .atMost(1.5)),
        new Workload(
            "burst",
            "latency of low-rate tenants behind a burst of 1,000,000 in their partition",
            new BurstMeasurement(List.of(SLUICE, PASS_THROUGH)),
            PerformanceTarget.of(SLUICE.label, Metric.WARM_BURST_P99)
                .relativeTo(PASS_THROUGH.label)
                .atMost(2),
            PerformanceTarget.of(SLUICE.label, Metric.COLD_BURST_P99)
                .relativeTo(PASS_THROUGH.label)),
        createPartitionDrainWorkload(4),
        createPartitionDrainWorkload(64),
        createPartitionDrainWorkload(256),
        new Workload(
            "waiting",
            "100,000 tenants with backlogs",
            new ManyBacklogsMeasurement(100_000),
            PerformanceTarget.of(SLUICE.label, Metric.MIN_TENANT_RATE).atLeast(98)),
        new Workload(
            "pace",
            "pacing accuracy of a leaky bucket",
            new PacingMeasurement(ratesPerSecond),
            ratesPerSecond.stream()
                .map(PacingMeasurement::formatRateLabel)
                .flatMap(label ->
                    Stream.of(
                        PerformanceTarget.of(label, Metric.RATE_ERROR).atMost(1),
                        PerformanceTarget.of(label, Metric.RELEASE_JITTER_P99).atMost(25)))
                .toList()));
  }

  private static Workload createPartitionDrainWorkload(int partitionCount) {
    return new Workload(
        "partitions-drain-" + partitionCount,
        "draining 2,000 tenants at 20/s each, on %d partitions".formatted(partitionCount),
        new PartitionDrainMeasurement(partitionCount),
        PerformanceTarget.of(SLUICE.label, Metric.DRAIN_RATE_OF_LIMIT).atLeast(98));
  }

  private static List<Workload> createDownstreamCapWorkloads() {
    SubjectSpec withoutCap =
        SubjectSpec.of(SLUICE, THOUSAND_TENANTS, NON_BINDING_LIMIT).withLabel("no cap");
    SubjectSpec withCap = withoutCap.withDownstream("{rate: 5000000/s}").withLabel("cap");
    List<CapUtilizationMeasurement.CapCase> utilizationCases =
        List.of(
            new CapUtilizationMeasurement.CapCase(5000, 1),
            new CapUtilizationMeasurement.CapCase(5000, 1000),
            new CapUtilizationMeasurement.CapCase(5, 1),
            new CapUtilizationMeasurement.CapCase(5, 1000));
    return List.of(
        new Workload(
            "cap",
            "1,000 tenants, well below a cap",
            new ThroughputMeasurement(withCap, withoutCap),
            PerformanceTarget.of("cap", Metric.THROUGHPUT).relativeTo("no cap").atLeast(0.97),
            PerformanceTarget.of("cap", Metric.CPU_PER_EVENT).relativeTo("no cap").atMost(1.05)),
        new Workload(
            "cap-latency",
            "end-to-end latency at 10,000 events/s, under a cap of 100,000/s",
            new LatencyMeasurement(
                List.of(withoutCap.withDownstream("{rate: 100000/s}").withLabel("cap"), withoutCap),
                10_000,
                _ -> true),
            PerformanceTarget.of("cap", Metric.LATENCY_P99).relativeTo("no cap")),
        new Workload(
            "cap-idle",
            "idle cost with a cap",
            new IdleCostMeasurement(
                List.of(
                    withCap,
                    withCap
                        .withDownstream(
                            "{rate: 5000000/s, consumer-group: none, max-lag: 1000000000}")
                        .withLabel("cap and breaker"))),
            PerformanceTarget.of("cap", Metric.TRANSACTION_LOG_RECORDS).atMost(0)),
        new Workload(
            "cap-use",
            "ramp-up and utilization of an idle cap after a burst",
            new CapUtilizationMeasurement(utilizationCases),
            utilizationCases.stream()
                .map(CapUtilizationMeasurement.CapCase::getLabel)
                .flatMap(label ->
                    Stream.of(
                        PerformanceTarget.of(label, Metric.CAP_RAMP_UP_TIME).atMost(3),
                        PerformanceTarget.of(label, Metric.CAP_UTILIZATION).atLeast(90)))
                .toList()),
        new Workload(
            "shares",
            "fair shares of ten flooding tenants and one low-rate tenant under a cap",
            new FairShareMeasurement(),
            PerformanceTarget.of(FairShareMeasurement.LABEL, Metric.MAX_FAIR_SHARE_ERROR)
                .atMost(10)),
        new Workload(
            "adaptive",
            "adaptive cap, with a consumer that slows, recovers and commits every 250 ms",
            new AdaptiveCapMeasurement(250, 35),
            PerformanceTarget.of(AdaptiveCapMeasurement.SLOWDOWN_LABEL, Metric.SETTLING_TIME)
                .atMost(20),
            PerformanceTarget.of(AdaptiveCapMeasurement.RECOVERY_LABEL, Metric.SETTLING_TIME)
                .atMost(20)),
        new Workload(
            "adaptive-5s",
            "adaptive cap, with a consumer that slows, recovers and commits every 5 s",
            new AdaptiveCapMeasurement(5000, 80)),
        new Workload(
            "subkeys",
            "1,000 tenants, with a limit per record key",
            new ThroughputMeasurement(
                withoutCap.withLimit(NON_BINDING_LIMIT.per("key")).withLabel("per key"),
                withoutCap.withLabel("per tenant")),
            PerformanceTarget.of("per key", Metric.THROUGHPUT).relativeTo("per tenant")));
  }

  private static List<Workload> createScaleWorkloads() {
    SubjectSpec floodSpec =
        SubjectSpec.of(SLUICE, EventGenerator.ofRandomTenants(100), TEN_PER_SECOND).withSmallHeap();
    return List.of(
        new Workload(
            "many-tenants",
            "10,000,000 tenants at 100/h, in a heap of 512 MB",
            new ThroughputMeasurement(
                SubjectSpec.of(SLUICE, EventGenerator.ofRandomTenants(10_000_000), HUNDRED_PER_HOUR)
                    .withSmallHeap()
                    .withLabel("10,000,000"),
                SubjectSpec.of(SLUICE, MILLION_TENANTS, HUNDRED_PER_HOUR)
                    .withSmallHeap()
                    .withLabel("1,000,000")),
            PerformanceTarget.of("10,000,000", Metric.THROUGHPUT)
                .relativeTo("1,000,000")
                .atLeast(0.8),
            PerformanceTarget.of("10,000,000", Metric.PEAK_RSS).atMost(1500)),
        new Workload(
            "many-waiting",
            "5,000,000 waiting tenants and their takeover, in heaps of 512 MB",
            new TakeoverMeasurement(5_000_000)),
        createConsoleWorkload(
            "console", "the console open, with 1,000,000 tenants", HUNDRED_PER_SECOND),
        createConsoleWorkload(
            "console-stored",
            "the console open, with 1,000,000 tenants at 100/h, every balance stored",
            HUNDRED_PER_HOUR),
        new Workload(
            "deep-backlog",
            "a backlog of 10 GB, in a heap of 512 MB",
            new BacklogMeasurement(
                List.of(floodSpec.withLabel("10 GB"), floodSpec.withLabel("1 GB")),
                List.of(50_000_000, 5_000_000),
                false),
            PerformanceTarget.of("10 GB", Metric.INGEST_THROUGHPUT).relativeTo("1 GB").atLeast(0.8),
            PerformanceTarget.of("10 GB", Metric.DRAIN_THROUGHPUT).relativeTo("1 GB").atLeast(0.8),
            PerformanceTarget.of("10 GB", Metric.PEAK_RSS).atMost(1500)));
  }

  private static Workload createConsoleWorkload(String name, String description, Limit limit) {
    return new Workload(
        name,
        description,
        new ConsoleOverheadMeasurement(SubjectSpec.of(SLUICE, MILLION_TENANTS, limit)),
        PerformanceTarget.of(ConsoleOverheadMeasurement.OPEN_LABEL, Metric.THROUGHPUT)
            .relativeTo(ConsoleOverheadMeasurement.CLOSED_LABEL)
            .atLeast(0.95),
        PerformanceTarget.of(ConsoleOverheadMeasurement.OPEN_LABEL, Metric.MAX_REQUEST_LATENCY)
            .atMost(300));
  }

  private static List<Workload> createOverheadWorkloads() {
    return List.of(
        new Workload(
            "idle",
            "idle cost",
            new IdleCostMeasurement(
                createSpecs(THOUSAND_TENANTS, NON_BINDING_LIMIT, SLUICE, PASS_THROUGH)),
            PerformanceTarget.of(SLUICE.label, Metric.TRANSACTION_LOG_RECORDS).atMost(0),
            PerformanceTarget.of(SLUICE.label, Metric.IDLE_CPU).atMost(3)),
        new Workload(
            "start",
            "time from launch to the first output event",
            new StartupMeasurement(
                createSpecs(
                    THOUSAND_TENANTS, NON_BINDING_LIMIT, SLUICE, PASS_THROUGH, ROCKSDB_LIMITER)),
            PerformanceTarget.of(SLUICE.label, Metric.STARTUP_TIME)
                .relativeTo(PASS_THROUGH.label)
                .atMost(1),
            PerformanceTarget.of(SLUICE.label, Metric.STARTUP_TIME)
                .relativeTo(ROCKSDB_LIMITER.label)),
        new Workload(
            "cli",
            "wall-clock time of commands, beside a running instance",
            new CommandTimeMeasurement(SubjectSpec.of(SLUICE, THOUSAND_TENANTS, HUNDRED_PER_HOUR)),
            PerformanceTarget.of(CommandTimeMeasurement.SHOW_LABEL, Metric.COMMAND_TIME)
                .atMost(0.5),
            PerformanceTarget.of(CommandTimeMeasurement.LIST_LABEL, Metric.COMMAND_TIME)
                .atMost(1.2)),
        new Workload(
            "decision",
            "JMH microbenchmark of one rate-limit decision",
            new JmhDecisionMeasurement(),
            createDecisionTarget("sluice given time", "bucket4j given time"),
            createDecisionTarget("sluice reading clock", "bucket4j reading clock"),
            createDecisionTarget("sluice reading clock", "guava reading clock"),
            PerformanceTarget.of("sluice given time", Metric.ALLOCATION_PER_DECISION)
                .atMost(0.01)));
  }

  private static List<SubjectSpec> createSpecs(
      EventGenerator events, Limit limit, Implementation... implementations) {
    return ThroughputMeasurement.of(events, limit, implementations).specs();
  }

  private static PerformanceTarget createThroughputTarget(Implementation baseline) {
    return PerformanceTarget.of(SLUICE.label, Metric.THROUGHPUT).relativeTo(baseline.label);
  }

  private static PerformanceTarget createDecisionTarget(String label, String baselineLabel) {
    return PerformanceTarget.of(label, Metric.DECISION_THROUGHPUT)
        .relativeTo(baselineLabel)
        .atLeast(2);
  }
}
