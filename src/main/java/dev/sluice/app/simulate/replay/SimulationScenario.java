package dev.sluice.app.simulate.replay;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.app.simulate.trace.TraceRowLayout;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Downstream;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A set of policies to simulate, and the downstream cap that they share.
 *
 * @param partitions the number of partitions that share the cap. It is 1 without a cap, because
 *     tenants then do not interact
 * @param notes the settings that cannot be simulated as configured
 */
public record SimulationScenario(
    String name, Policies policies, @Nullable Downstream cap, int partitions, List<String> notes) {

  /** Creates a scenario with no cap. */
  public static SimulationScenario createUncapped(
      String name, Policies policies, List<String> notes) {
    return new SimulationScenario(name, policies, null, 1, notes);
  }

  /**
   * Creates the scenario of {@code config}. {@code largestRecordBytes} is the input's maximum
   * record size, which is the minimum default burst of a byte limit.
   */
  public static SimulationScenario of(
      String name, Configuration config, long largestRecordBytes, int partitions) {
    Downstream configuredDownstream =
        config.downstream().toDownstreamPolicy(largestRecordBytes).orElse(null);
    List<String> notes = new ArrayList<>();
    if (configuredDownstream != null && configuredDownstream.adaptation() != null) {
      notes.add(
          "`downstream.adapt` is not simulated, because a trace has no downstream lag or load. The cap stays at its full rate.");
    }
    if (configuredDownstream != null && configuredDownstream.hasBreaker()) {
      notes.add(
          "The breaker is not simulated, because a trace has no downstream lag or load. It stays closed.");
    }
    Downstream cap =
        configuredDownstream == null || configuredDownstream.cap() == null
            ? null
            : Downstream.cappedAt(configuredDownstream.cap())
                .warmUp(Duration.ofMillis(configuredDownstream.warmUpMs()));
    return new SimulationScenario(
        name,
        PolicyParser.parse(config.policies(), largestRecordBytes),
        cap,
        cap == null ? 1 : partitions,
        notes);
  }

  /** Returns the row layout that retains every field that one of {@code scenarios} uses. */
  public static TraceRowLayout createTraceRowLayout(List<SimulationScenario> scenarios) {
    return new TraceRowLayout(
        scenarios.stream().flatMap(SimulationScenario::streamLimits).toList(),
        scenarios.stream()
            .flatMap(scenario -> scenario.policies().all().stream())
            .flatMap(policy -> policy.plans().stream())
            .distinct()
            .toList());
  }

  /** Returns a copy with another name and other policies, and with {@code extraNotes} appended. */
  SimulationScenario createVariant(
      String newName, Policies newPolicies, Collection<String> extraNotes) {
    return new SimulationScenario(
        newName,
        newPolicies,
        cap,
        partitions,
        Stream.concat(notes.stream(), extraNotes.stream()).toList());
  }

  /** Returns the limits of all policies, and the cap. */
  private Stream<Limit> streamLimits() {
    return Stream.concat(
        policies.all().stream().flatMap(Policy::streamAllLimits),
        Stream.ofNullable(cap).map(Downstream::getSharedBucket));
  }

  static boolean hasShadowLimits(Policy policy) {
    return policy.shadow() != null
        || (policy.ofSubkey() != null && hasShadowLimits(policy.ofSubkey()));
  }
}
