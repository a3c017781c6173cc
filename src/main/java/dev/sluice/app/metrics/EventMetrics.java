package dev.sluice.app.metrics;

import dev.sluice.event.Reason;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.Count;
import dev.sluice.report.Counts;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.prometheus.metrics.model.registry.Collector;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Exports the event counters of each policy, and the histogram of delays. Not thread-safe. */
final class EventMetrics {
  /**
   * The maximum number of policy labels, at 11 series each. Further policies share {@link
   * #OTHER_POLICIES_LABEL}.
   */
  static final int MAX_POLICIES = 500;

  static final String OTHER_POLICIES_LABEL = "(other)";

  private record CounterSpec(String name, String help, Tags tags, Count count) {}

  private static final List<CounterSpec> COUNTERS =
      List.of(
          new CounterSpec(
              "offered", "Events read from the input, or sent back", Tags.empty(), Count.OFFERED),
          new CounterSpec(
              "retried", "Excess events that joined a backlog", Tags.empty(), Count.RETRIED),
          new CounterSpec(
              "sent.back", "Events that the downstream sent back", Tags.empty(), Count.SENT_BACK),
          createOutcomeCounter("passed", Count.PASSED),
          createOutcomeCounter("delayed", Count.DELAYED),
          createOutcomeCounter("dropped", Count.DROPPED),
          createOutcomeCounter("dead-lettered", Count.DEAD_LETTERED),
          createShadowCounter("wait", Count.WOULD_WAIT),
          createShadowCounter("retry", Count.WOULD_RETRY),
          createShadowCounter("drop", Count.WOULD_DROP),
          createShadowCounter("dead-letter", Count.WOULD_DEAD_LETTER));

  private final MeterRegistry registry;
  private final Set<String> labelledPolicies = new HashSet<>();
  private final Set<String> otherPolicies = new HashSet<>();
  private Counts counts = new Counts();

  EventMetrics(PrometheusMeterRegistry registry, String deploymentName) {
    this.registry = registry;
    for (Reason reason : Reason.values()) {
      FunctionCounter.builder(
              "sluice.dead.letters", this, metrics -> (double) metrics.counts.deadLetters(reason))
          .description("Events written to the dead-letter topic, by reason")
          .tag("reason", reason.toString())
          .register(registry);
    }
    // The delay histogram is registered directly as a Prometheus collector, because its buckets are
    // already aggregated. A Micrometer histogram would have to record each event.
    registry
        .getPrometheusRegistry()
        .register((Collector) () -> createDelayHistogram(deploymentName));
  }

  private static CounterSpec createOutcomeCounter(String outcome, Count count) {
    return new CounterSpec("events", "Events by final outcome", Tags.of("outcome", outcome), count);
  }

  private static CounterSpec createShadowCounter(String hypotheticalAction, Count count) {
    return new CounterSpec(
        "shadow.events",
        "Events that the shadow limits would not have passed immediately",
        Tags.of("would", hypotheticalAction),
        count);
  }

  /**
   * Registers the series of each new policy at zero, so that Prometheus sees its first event as an
   * increase.
   */
  void updateCounts(Counts latestCounts, Policies policies) {
    counts = latestCounts;
    Stream.of(
            Stream.of(Counts.NO_POLICY),
            policies.all().stream().filter(Policy::isDefault).map(Policy::name),
            policies.all().stream().map(Policy::name),
            List.copyOf(latestCounts.policies()).stream())
        .flatMap(names -> names)
        .filter(name -> !labelledPolicies.contains(name))
        .forEach(this::addPolicy);
  }

  private void addPolicy(String policy) {
    if (labelledPolicies.size() <= MAX_POLICIES && !policy.equals(OTHER_POLICIES_LABEL)) {
      labelledPolicies.add(policy);
      registerCounters(policy, Set.of(policy));
    } else if (otherPolicies.add(policy) && otherPolicies.size() == 1) {
      registerCounters(OTHER_POLICIES_LABEL, otherPolicies);
    }
  }

  private void registerCounters(String label, Set<String> policies) {
    for (CounterSpec counter : COUNTERS) {
      FunctionCounter.builder(
              "sluice." + counter.name(),
              this,
              metrics ->
                  (double)
                      policies.stream()
                          .mapToLong(policy -> metrics.counts.of(policy).get(counter.count()))
                          .sum())
          .description(counter.help())
          .tags(counter.tags())
          .tag("policy", label)
          .register(registry);
    }
  }

  private HistogramSnapshot createDelayHistogram(String deploymentName) {
    double[] boundsSeconds =
        Arrays.stream(Counts.delayBoundsMs())
            .mapToDouble(
                boundMs -> boundMs == Long.MAX_VALUE ? Double.POSITIVE_INFINITY : boundMs / 1000.0)
            .toArray();
    return HistogramSnapshot.builder()
        .name("sluice_delay_seconds")
        .help("Wait time of delayed events")
        .dataPoint(
            HistogramSnapshot.HistogramDataPointSnapshot.builder()
                .labels(Labels.of("deployment", deploymentName))
                .classicHistogramBuckets(ClassicHistogramBuckets.of(boundsSeconds, counts.delays()))
                .sum(counts.delaySumMs() / 1000.0)
                .build())
        .build();
  }
}
