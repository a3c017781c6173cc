package dev.sluice.app.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.controlplane.PolicyEditor;
import dev.sluice.app.deadletter.RedriveService;
import dev.sluice.app.runtime.InstanceReport;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of one {@link ApiOperation}. The component names are the names in the query or the
 * JSON body, and a null component is an omitted argument. {@code openapi.yaml} describes each one.
 *
 * @param <R> the type of the reply
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public sealed interface ApiRequest<R> {
  /**
   * Binds the reply to this request. An instance of a later release may add fields, which are
   * ignored, and enum constants, which are read as null.
   */
  @SuppressWarnings("unchecked") // ApiOperation pairs each request type with its R.
  default R parseReply(JsonNode json) {
    return (R) ApiJson.convertLeniently(json, ApiOperation.of(this).getReplyType());
  }

  record GetOverview(@Nullable Long seconds) implements ApiRequest<ApiReply.DeploymentOverview> {}

  record ListTenants(
      @Nullable String search, @Nullable String sort, boolean paused, @Nullable Long limit)
      implements ApiRequest<ApiReply.TenantList> {}

  record GetTenant(@JsonProperty(required = true) String tenant)
      implements ApiRequest<TenantView> {}

  record PauseTenant(@JsonProperty(required = true) String tenant, @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record ResumeTenant(
      @Nullable String tenant,
      @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean all,
      @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record OverrideLimit(
      @JsonProperty(required = true) String tenant,
      @JsonProperty(required = true) String rate,
      @Nullable String burst,
      @Nullable String algorithm,
      @Nullable String cost,
      @JsonProperty(value = "for", required = true) String duration,
      @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record ClearOverride(@JsonProperty(required = true) String tenant, @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record PurgeBacklog(
      @JsonProperty(required = true) String tenant, boolean confirm, @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record ResetBalances(@JsonProperty(required = true) String tenant, @Nullable String by)
      implements ApiRequest<ApiReply.TenantOperationResult> {}

  record GetPolicies(@Nullable Long version) implements ApiRequest<ApiReply.PolicyVersionView> {}

  record GetPolicyHistory() implements ApiRequest<ApiReply.PolicyVersionHistory> {}

  record ApplyPolicies(
      @JsonProperty(required = true) String yaml,
      @Nullable Long ifVersion,
      boolean dryRun,
      @Nullable String note,
      @Nullable String by)
      implements ApiRequest<PolicyEditor.EditResult> {}

  record RollBackPolicies(
      @Nullable Long version,
      @Nullable Long ifVersion,
      boolean dryRun,
      @Nullable String note,
      @Nullable String by)
      implements ApiRequest<PolicyEditor.EditResult> {}

  record RedriveDeadLetters(
      @Nullable String tenant,
      @Nullable String reason,
      boolean dryRun,
      RedriveService.@Nullable PartitionOffsetCursor cursor,
      @Nullable String by)
      implements ApiRequest<RedriveService.StepResult> {}

  /**
   * The request that one instance sends to the others.
   *
   * @param id the instance that the sender expects at the address
   */
  record GetInstanceReport(
      @Nullable String id,
      @Nullable String tenant,
      @Nullable String search,
      @Nullable Long limit,
      @Nullable Long seconds)
      implements ApiRequest<InstanceReport> {}
}
