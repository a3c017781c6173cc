package dev.sluice.app.api;

import dev.sluice.app.controlplane.PolicyEditor;
import dev.sluice.app.deadletter.RedriveService;
import dev.sluice.app.runtime.InstanceReport;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The API's operations, each with its HTTP method, its path, and its request and reply types. */
public enum ApiOperation {
  OVERVIEW("GET", "overview", ApiRequest.GetOverview.class, ApiReply.DeploymentOverview.class),
  TENANTS("GET", "tenants", ApiRequest.ListTenants.class, ApiReply.TenantList.class),
  TENANT("GET", "tenant", ApiRequest.GetTenant.class, TenantView.class),
  PAUSE("POST", "tenant/pause", ApiRequest.PauseTenant.class, ApiReply.TenantOperationResult.class),
  RESUME(
      "POST", "tenant/resume", ApiRequest.ResumeTenant.class, ApiReply.TenantOperationResult.class),
  OVERRIDE(
      "POST",
      "tenant/override",
      ApiRequest.OverrideLimit.class,
      ApiReply.TenantOperationResult.class),
  CLEAR_OVERRIDE(
      "POST",
      "tenant/clear-override",
      ApiRequest.ClearOverride.class,
      ApiReply.TenantOperationResult.class),
  PURGE(
      "POST", "tenant/purge", ApiRequest.PurgeBacklog.class, ApiReply.TenantOperationResult.class),
  RESET(
      "POST", "tenant/reset", ApiRequest.ResetBalances.class, ApiReply.TenantOperationResult.class),
  POLICIES("GET", "policies", ApiRequest.GetPolicies.class, ApiReply.PolicyVersionView.class),
  HISTORY(
      "GET",
      "policies/history",
      ApiRequest.GetPolicyHistory.class,
      ApiReply.PolicyVersionHistory.class),
  APPLY("POST", "policies/apply", ApiRequest.ApplyPolicies.class, PolicyEditor.EditResult.class),
  ROLLBACK(
      "POST",
      "policies/rollback",
      ApiRequest.RollBackPolicies.class,
      PolicyEditor.EditResult.class),
  REDRIVE("POST", "redrive", ApiRequest.RedriveDeadLetters.class, RedriveService.StepResult.class),
  INSTANCE("GET", "instance", ApiRequest.GetInstanceReport.class, InstanceReport.class);

  private final String method;
  private final String path;
  private final Class<? extends ApiRequest<?>> requestType;
  private final Class<?> replyType;

  <R> ApiOperation(
      String method, String path, Class<? extends ApiRequest<R>> requestType, Class<R> replyType) {
    this.method = method;
    this.path = "/api/" + path;
    this.requestType = requestType;
    this.replyType = replyType;
  }

  public static ApiOperation of(ApiRequest<?> request) {
    return Stream.of(values())
        .filter(operation -> operation.requestType.isInstance(request))
        .findFirst()
        .orElseThrow();
  }

  public static Optional<ApiOperation> findByPath(String path) {
    return Stream.of(values()).filter(operation -> operation.path.equals(path)).findFirst();
  }

  /** Whether the operation is a POST with a JSON body, as opposed to a GET with a query. */
  public boolean isMutating() {
    return method.equals("POST");
  }

  public String getPath() {
    return path;
  }

  public List<String> getArgumentNames() {
    return ArgumentBinder.listArgumentNames(requestType);
  }

  Class<? extends ApiRequest<?>> getRequestType() {
    return requestType;
  }

  Class<?> getReplyType() {
    return replyType;
  }
}
