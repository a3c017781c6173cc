package dev.sluice.app.api;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.sluice.app.controlplane.PolicyVersion;
import dev.sluice.app.runtime.ThroughputSeries;
import dev.sluice.event.Stats;
import dev.sluice.report.DownstreamReport;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The bodies of the API's replies. The component names are the JSON field names. */
public final class ApiReply {
  private ApiReply() {}

  /**
   * The state of the entire deployment.
   *
   * @param topics the output topic of each input topic
   * @param inputLag null if it could not be fetched from Kafka
   * @param downstream null if no cap or breaker is configured, or the coordinator did not respond
   * @param problems the distinct warnings of all instances
   */
  public record DeploymentOverview(
      String deployment,
      Map<String, String> topics,
      long timeMs,
      long policyVersion,
      ThroughputSeries.ThroughputSample current,
      Stats totals,
      long oldestAgeMs,
      long pausedTenants,
      @Nullable Long inputLag,
      @Nullable DownstreamReport downstream,
      ThroughputSeries series,
      List<TenantView> heaviest,
      List<InstanceView> instances,
      List<String> problems,
      PartitionCoverage coverage) {}

  /**
   * The state of one instance, as part of the deployment's overview.
   *
   * @param silence the error if the instance did not respond, in which case {@code ready} and
   *     {@code policyVersion} are null
   */
  public record InstanceView(
      String id,
      String address,
      @Nullable Boolean ready,
      @Nullable Long policyVersion,
      List<Integer> partitions,
      @Nullable String silence) {}

  /**
   * The tenants that match a search.
   *
   * @param more whether the request's {@code limit} truncated the list
   */
  public record TenantList(List<TenantView> tenants, boolean more, PartitionCoverage coverage) {}

  /**
   * States which partitions responded, and so are included in a reply.
   *
   * @param partitions the deployment's partition count
   * @param missing the partitions that no instance reported
   * @param causes why those partitions are missing
   */
  public record PartitionCoverage(
      boolean complete, int partitions, List<Integer> missing, List<String> causes) {
    String describeFailure() {
      return "%s did not respond: %s"
          .formatted(
              missing.size() == partitions
                  ? "The deployment"
                  : "Partitions " + missing + " of " + partitions,
              String.join("; ", causes));
    }
  }

  /**
   * The result of an operation on one tenant.
   *
   * @param message a description of the result for the operator
   */
  public record TenantOperationResult(boolean changed, String tenant, String message) {}

  /** The metadata of one version of the policies. */
  public record PolicyVersionSummary(long version, long timeMs, String by, String note) {
    static PolicyVersionSummary of(PolicyVersion policyVersion) {
      return new PolicyVersionSummary(
          policyVersion.version(),
          policyVersion.timeMs(),
          policyVersion.by(),
          policyVersion.note());
    }
  }

  /**
   * One version of the policies.
   *
   * @param inForce whether this is the active version
   * @param locked whether live edits are disabled
   * @param diff the diff from the previous version, or null if no earlier version is retained
   */
  public record PolicyVersionView(
      @JsonUnwrapped PolicyVersionSummary summary,
      boolean inForce,
      boolean locked,
      String yaml,
      @Nullable String diff) {}

  /**
   * The retained versions of the policies, newest first.
   *
   * @param inForce the number of the active version
   */
  public record PolicyVersionHistory(long inForce, List<PolicyVersionSummary> versions) {}
}
