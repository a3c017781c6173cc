package dev.sluice.app.api;

import static dev.sluice.app.api.ArgumentValidator.formatAuthor;
import static dev.sluice.app.api.ArgumentValidator.parseTenant;
import static dev.sluice.app.api.ArgumentValidator.parseValue;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.api.ApiReply.TenantOperationResult;
import dev.sluice.app.config.parse.LimitOverrideParser;
import dev.sluice.app.controlplane.ControlsEditor;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.controlplane.RequestRejectedException;
import dev.sluice.event.Tenant;
import dev.sluice.event.TopicLimits;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.report.TenantReport;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The API operations that control one tenant: pause, resume, override, purge and reset. */
record TenantOperations(PolicyTopicStore policyStore, QueryOperations queryOperations) {
  private static final long MAX_OVERRIDE_MS = Duration.ofDays(366).toMillis();

  TenantOperationResult pauseTenant(ApiRequest.PauseTenant request, String requestOrigin) {
    Tenant tenant = parseTenant(request.tenant());
    boolean changed =
        createControlsEditor().pauseTenant(tenant, formatAuthor(request.by(), requestOrigin));
    return createResult(
        changed,
        tenant,
        (changed ? "is paused. Its events wait until it is resumed" : "was already paused")
            + describeMissingTraffic(queryOperations.findTenantReport(tenant)));
  }

  private static boolean hasNoRecentEvents(TenantReport report) {
    return report.waitingEvents() == 0
        && report.offeredPerSecond() == 0
        && report.limits().stream().allMatch(limit -> limit.balance() == limit.capacity());
  }

  TenantOperationResult resumeTenant(ApiRequest.ResumeTenant request, String requestOrigin) {
    if (request.all()) {
      if (request.tenant() != null) {
        throw RequestRejectedException.invalid("give a tenant or all, not both");
      }
      createControlsEditor().resumeTenant(null, formatAuthor(request.by(), requestOrigin));
      return new TenantOperationResult(true, "", "Every paused tenant is resumed.");
    }
    if (request.tenant() == null) {
      throw RequestRejectedException.invalid("tenant is missing");
    }
    Tenant tenant = parseTenant(request.tenant());
    policyStore.awaitCaughtUp();
    Optional<TenantReport> report = queryOperations.findTenantReport(tenant);
    boolean mayBePaused = report.isEmpty() || isPaused(tenant, report);
    if (mayBePaused) {
      createControlsEditor().resumeTenant(tenant, formatAuthor(request.by(), requestOrigin));
    }
    return createResult(mayBePaused, tenant, mayBePaused ? "is resumed" : "was not paused");
  }

  TenantOperationResult overrideLimit(ApiRequest.OverrideLimit request, String requestOrigin) {
    Tenant tenant = parseTenant(request.tenant());
    parseValue("rate", request.rate(), Rate::parse);
    long durationMs = parseValue("for", request.duration(), UnitParser::parseMillis);
    if (durationMs < 1000 || durationMs > MAX_OVERRIDE_MS) {
      throw RequestRejectedException.invalid(
          "for: the duration of an override must be from 1s to 366d");
    }
    Map<String, String> requestedSettings = new HashMap<>();
    requestedSettings.put("rate", request.rate());
    requestedSettings.put("burst", request.burst());
    requestedSettings.put("algorithm", request.algorithm());
    requestedSettings.put("cost", request.cost());
    requestedSettings.values().removeIf(Objects::isNull);
    Policy policy = findPolicy(tenant);
    Map<String, String> settings =
        LimitOverrideParser.inheritMissingSettings(requestedSettings, policy);
    createControlsEditor()
        .overrideLimit(tenant, settings, durationMs, formatAuthor(request.by(), requestOrigin));
    Limit limit = LimitOverrideParser.parse(settings, TopicLimits.DEFAULT_MAX_MESSAGE_BYTES);
    String otherLimits =
        Stream.of(policy.withOverride(limit), policy.ofSubkey())
            .filter(Objects::nonNull)
            .flatMap(part -> part.limits().stream())
            .filter(other -> !other.equals(limit))
            .map(Limit::toString)
            .collect(joining(", "));
    return createResult(
        true,
        tenant,
        "has %s for %s%s%s"
            .formatted(
                limit,
                UnitParser.formatMillis(durationMs),
                otherLimits.isEmpty() ? "" : ". Other limits that still apply: " + otherLimits,
                describePause(tenant, queryOperations.findTenantReport(tenant))));
  }

  /**
   * Returns the tenant's policy. If policies match on plans, it queries the tenant's partition,
   * because only that partition stores the tenant's plan.
   */
  private Policy findPolicy(Tenant tenant) {
    policyStore.awaitCaughtUp();
    Policies policies = policyStore.getActivePolicies().get();
    boolean hasPlans = policies.all().stream().anyMatch(policy -> !policy.plans().isEmpty());
    Optional<String> reportedPolicyName =
        hasPlans
            ? queryOperations.findTenantReport(tenant).map(TenantReport::policy)
            : Optional.empty();
    return policies.all().stream()
        .filter(policy -> reportedPolicyName.equals(Optional.of(policy.name())))
        .findFirst()
        .orElse(policies.findMatch(tenant).policy());
  }

  TenantOperationResult clearOverride(ApiRequest.ClearOverride request, String requestOrigin) {
    Tenant tenant = parseTenant(request.tenant());
    boolean changed =
        createControlsEditor().clearOverride(tenant, formatAuthor(request.by(), requestOrigin));
    return createResult(changed, tenant, changed ? "is back under its policy" : "had no override");
  }

  TenantOperationResult purgeBacklog(ApiRequest.PurgeBacklog request, String requestOrigin) {
    Tenant tenant = parseTenant(request.tenant());
    if (!request.confirm()) {
      throw RequestRejectedException.invalid(
          "a purge moves the tenant's backlog to the dead-letter topic. Set confirm to true");
    }
    if (queryOperations
        .findTenantReport(tenant)
        .filter(report -> report.waitingEvents() == 0)
        .isPresent()) {
      return createResult(false, tenant, "has no backlog");
    }
    createControlsEditor().purgeBacklog(tenant, formatAuthor(request.by(), requestOrigin));
    return createResult(
        true,
        tenant,
        "is being purged. Its backlog is moved to the dead-letter topic, from which a redrive can reprocess it");
  }

  TenantOperationResult resetBalances(ApiRequest.ResetBalances request, String requestOrigin) {
    Tenant tenant = parseTenant(request.tenant());
    Optional<TenantReport> report = queryOperations.findTenantReport(tenant);
    createControlsEditor().resetBalances(tenant, formatAuthor(request.by(), requestOrigin));
    return createResult(
        true,
        tenant,
        "is reset. Its balances are full"
            + describePause(tenant, report)
            + describeMissingTraffic(report));
  }

  /**
   * Returns a notice if the tenant is paused, because a change of its limits or balances then
   * releases no events.
   */
  private String describePause(Tenant tenant, Optional<TenantReport> report) {
    return isPaused(tenant, report) ? ". It is still paused" : "";
  }

  private boolean isPaused(Tenant tenant, Optional<TenantReport> report) {
    return policyStore
            .getActivePolicies()
            .getControlsVersion()
            .pauses()
            .containsKey(tenant.toEscapedName())
        || report
            .filter(tenantReport ->
                tenantReport.pausedAfter() != null || tenantReport.resumesInMs() != null)
            .isPresent();
  }

  private static String describeMissingTraffic(Optional<TenantReport> report) {
    return report.filter(TenantOperations::hasNoRecentEvents).isPresent()
        ? ". It has had no recent events, so check the name"
        : "";
  }

  private ControlsEditor createControlsEditor() {
    return new ControlsEditor(policyStore);
  }

  private static TenantOperationResult createResult(
      boolean changed, Tenant tenant, String outcome) {
    return new TenantOperationResult(
        changed,
        tenant.toEscapedName(),
        "Tenant \"" + tenant.toEscapedName() + "\" " + outcome + ".");
  }
}
