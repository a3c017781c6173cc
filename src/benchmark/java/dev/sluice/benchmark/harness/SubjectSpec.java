package dev.sluice.benchmark.harness;

import dev.sluice.benchmark.baseline.Implementation;
import dev.sluice.limit.Limit;
import java.util.List;

/**
 * The configuration of a {@link BenchmarkSubject}.
 *
 * @param label the subject's name in the report
 * @param limit the limit of the default policy
 * @param extraPoliciesYaml YAML list items that precede the default policy
 * @param downstreamYaml the {@code downstream} section, as single-line YAML
 * @param usesReleaseTimestamps whether output records carry their release time as their timestamp
 * @param jvmOptions JVM options in addition to those that the launcher sets
 */
public record SubjectSpec(
    String label,
    Implementation implementation,
    EventGenerator events,
    Limit limit,
    String extraPoliciesYaml,
    String downstreamYaml,
    boolean usesReleaseTimestamps,
    List<String> jvmOptions) {

  public static SubjectSpec of(Implementation implementation, EventGenerator events, Limit limit) {
    return new SubjectSpec(
        implementation.label, implementation, events, limit, "", "{}", false, List.of());
  }

  public SubjectSpec withLabel(String newLabel) {
    return new SubjectSpec(
        newLabel,
        implementation,
        events,
        limit,
        extraPoliciesYaml,
        downstreamYaml,
        usesReleaseTimestamps,
        jvmOptions);
  }

  public SubjectSpec withLimit(Limit newLimit) {
    return new SubjectSpec(
        label,
        implementation,
        events,
        newLimit,
        extraPoliciesYaml,
        downstreamYaml,
        usesReleaseTimestamps,
        jvmOptions);
  }

  public SubjectSpec withPolicies(String yaml) {
    return new SubjectSpec(
        label,
        implementation,
        events,
        limit,
        yaml,
        downstreamYaml,
        usesReleaseTimestamps,
        jvmOptions);
  }

  public SubjectSpec withDownstream(String yaml) {
    return new SubjectSpec(
        label,
        implementation,
        events,
        limit,
        extraPoliciesYaml,
        yaml,
        usesReleaseTimestamps,
        jvmOptions);
  }

  public SubjectSpec withReleaseTimestamps() {
    return new SubjectSpec(
        label, implementation, events, limit, extraPoliciesYaml, downstreamYaml, true, jvmOptions);
  }

  public SubjectSpec withSmallHeap() {
    List<String> heapOptions = List.of("-Xmx512m");
    return new SubjectSpec(
        label,
        implementation,
        events,
        limit,
        extraPoliciesYaml,
        downstreamYaml,
        usesReleaseTimestamps,
        heapOptions);
  }
}
