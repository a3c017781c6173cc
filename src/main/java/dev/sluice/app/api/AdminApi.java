package dev.sluice.app.api;

import static dev.sluice.app.api.ArgumentValidator.formatAuthor;
import static dev.sluice.app.api.ArgumentValidator.parseChoice;
import static dev.sluice.app.api.ArgumentValidator.parseTenant;
import static dev.sluice.app.api.ArgumentValidator.validateRange;
import static dev.sluice.app.api.ArgumentValidator.validateSearch;

import com.fasterxml.jackson.databind.JsonNode;
import dev.sluice.app.config.BearerToken;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.controlplane.PolicyEditor;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.app.deadletter.RedriveService;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.runtime.DeploymentContext;
import dev.sluice.app.runtime.InstanceReport;
import dev.sluice.app.runtime.InstanceStatus;
import dev.sluice.app.runtime.ThroughputRecorder;
import dev.sluice.event.Reason;
import dev.sluice.report.Question;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Executes the operations on a deployment. An instance serves them over HTTP, and a CLI command
 * that is given a configuration file calls them directly. Thread-safe.
 */
public final class AdminApi {
  private final DeploymentContext context;
  private final @Nullable InstanceStatus localInstance;
  private final InputLagReader inputLagReader;
  private final QueryOperations queryOperations;
  private final TenantOperations tenantOperations;
  private final PolicyOperations policyOperations;
  private final RedriveService redriveService;

  /**
   * Creates the API of an instance or of a CLI command.
   *
   * @param localInstance null in a CLI command
   * @param token authenticates the requests to other instances
   */
  public AdminApi(
      DeploymentContext context,
      @Nullable InstanceStatus localInstance,
      Optional<BearerToken> token) {
    this.context = context;
    this.localInstance = localInstance;
    PolicyTopicStore policyStore = context.getPolicyStore();
    inputLagReader = new InputLagReader(context);
    queryOperations =
        new QueryOperations(
            context, new ScatterGatherClient(context, localInstance, token), inputLagReader);
    tenantOperations = new TenantOperations(policyStore, queryOperations);
    policyOperations =
        new PolicyOperations(policyStore, new PolicyEditor(policyStore, context.getConfig()));
    redriveService = new RedriveService(context.getConfig(), context.getAdmin());
  }

  public InputLagReader getInputLagReader() {
    return inputLagReader;
  }

  /**
   * Executes a request of the CLI, with the same validation and reply as over HTTP.
   *
   * @throws RequestRejectedException with a message that contains no secret
   */
  public JsonNode executeCliRequest(ApiRequest<?> request) {
    ApiRequest<?> validatedRequest =
        ArgumentBinder.bindArguments(ApiOperation.of(request), ApiJson.MAPPER.valueToTree(request));
    return ApiJson.MAPPER.valueToTree(executeRequest(validatedRequest, "the command line"));
  }

  /**
   * Executes a request from {@link ArgumentParser}, and returns the reply to serialize as JSON.
   *
   * @param origin the requester's address, which is recorded with each change
   * @throws RequestRejectedException with a message that contains no secret
   */
  public Object executeRequest(ApiRequest<?> request, String origin) {
    try {
      return switch (request) {
        case ApiRequest.GetOverview get -> queryOperations.getOverview(get);
        case ApiRequest.ListTenants list -> queryOperations.listTenants(list);
        case ApiRequest.GetTenant get -> queryOperations.getTenant(parseTenant(get.tenant()));
        case ApiRequest.PauseTenant pause -> tenantOperations.pauseTenant(pause, origin);
        case ApiRequest.ResumeTenant resume -> tenantOperations.resumeTenant(resume, origin);
        case ApiRequest.OverrideLimit override -> tenantOperations.overrideLimit(override, origin);
        case ApiRequest.ClearOverride clear -> tenantOperations.clearOverride(clear, origin);
        case ApiRequest.PurgeBacklog purge -> tenantOperations.purgeBacklog(purge, origin);
        case ApiRequest.ResetBalances reset -> tenantOperations.resetBalances(reset, origin);
        case ApiRequest.GetPolicies get -> policyOperations.getPolicyVersion(get);
        case ApiRequest.GetPolicyHistory _ -> policyOperations.getHistory();
        case ApiRequest.ApplyPolicies apply -> policyOperations.applyPolicies(apply, origin);
        case ApiRequest.RollBackPolicies rollBack ->
            policyOperations.rollBackPolicies(rollBack, origin);
        case ApiRequest.RedriveDeadLetters redrive -> executeRedriveStep(redrive, origin);
        case ApiRequest.GetInstanceReport get -> getInstanceReport(get);
      };
    } catch (ConfigurationException e) {
      throw RequestRejectedException.invalid(String.valueOf(e.getMessage()));
    } catch (SluiceFatalException e) {
      throw RequestRejectedException.unavailable(String.valueOf(e.getMessage()));
    } catch (KafkaException e) {
      throw RequestRejectedException.unavailable(context.describeFailure(e));
    }
  }

  private RedriveService.StepResult executeRedriveStep(
      ApiRequest.RedriveDeadLetters request, String origin) {
    return redriveService.executeStep(
        new RedriveService.StepRequest(
            request.tenant() == null ? null : parseTenant(request.tenant()),
            request.reason() == null
                ? null
                : parseChoice("reason", request.reason(), List.of(Reason.values())),
            request.dryRun(),
            request.cursor()),
        formatAuthor(request.by(), origin));
  }

  /**
   * Returns this instance's report, after checking that the request is for this instance's id. From
   * another host, an advertised loopback address would reach a different instance.
   */
  private InstanceReport getInstanceReport(ApiRequest.GetInstanceReport request) {
    if (localInstance == null
        || (request.id() != null && !request.id().equals(localInstance.getIdentity().id()))) {
      throw RequestRejectedException.notFound(
          "its advertised address reaches a different instance. Give each instance an address that the others can reach, with `http` or `http-advertise`");
    }
    Question query =
        new Question(
            request.tenant() == null ? null : parseTenant(request.tenant()),
            validateSearch(request.search()),
            validateRange("limit", request.limit(), 0, QueryOperations.MAX_TENANT_LIMIT + 1, 0));
    int seriesSeconds =
        validateRange("seconds", request.seconds(), 0, ThroughputRecorder.MAX_SECONDS, 0);
    return InstanceReporter.createReport(localInstance, query, seriesSeconds).join();
  }
}
