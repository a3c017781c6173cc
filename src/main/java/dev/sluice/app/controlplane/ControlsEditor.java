package dev.sluice.app.controlplane;

import dev.sluice.app.config.parse.LimitOverrideParser;
import dev.sluice.event.Tenant;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.policy.Controls;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Publishes pauses, resumes, overrides, purges and resets as new versions of the controls. A
 * boolean result is whether the controls changed.
 */
public record ControlsEditor(PolicyTopicStore policyStore) {
  /** Bounds the sum of paused and overridden tenants, because every version stores all of them. */
  static final int MAX_TENANTS = 2000;

  public boolean pauseTenant(Tenant tenant, String author) {
    return editControls(
        author,
        "paused " + describeTenant(tenant),
        builder ->
            builder.pauses.putIfAbsent(
                    tenant.toEscapedName(), new ControlsVersion.StoredPause(author, builder.nowMs))
                == null);
  }

  /**
   * Ends an operator's pause and an automatic pause of {@code tenant}, or of every tenant if it is
   * null.
   */
  public void resumeTenant(@Nullable Tenant tenant, String author) {
    editControls(
        author,
        "resumed " + (tenant == null ? "every tenant" : describeTenant(tenant)),
        builder -> {
          builder
              .pauses
              .keySet()
              .removeIf(name -> tenant == null || name.equals(tenant.toEscapedName()));
          builder.addCommand(Controls.Action.RESUME, tenant);
          return true;
        });
  }

  public void overrideLimit(
      Tenant tenant, Map<String, String> limitSettings, long durationMs, String author) {
    LimitOverrideParser.requireSupportedSources(
        limitSettings, policyStore.getExtractorCapabilities());
    String description =
        "overrode %s with %s for %s"
            .formatted(describeTenant(tenant), limitSettings, UnitParser.formatMillis(durationMs));
    editControls(
        author,
        description,
        builder -> {
          builder.overrides.put(
              tenant.toEscapedName(),
              new ControlsVersion.StoredOverride(
                  author, builder.nowMs + durationMs, limitSettings));
          return true;
        });
  }

  public boolean clearOverride(Tenant tenant, String author) {
    return editControls(
        author,
        "ended the override of " + describeTenant(tenant),
        builder -> builder.overrides.remove(tenant.toEscapedName()) != null);
  }

  public void purgeBacklog(Tenant tenant, String author) {
    publishCommand(Controls.Action.PURGE, tenant, author, "purged ");
  }

  public void resetBalances(Tenant tenant, String author) {
    publishCommand(Controls.Action.RESET, tenant, author, "reset ");
  }

  private void publishCommand(Controls.Action action, Tenant tenant, String author, String verb) {
    editControls(
        author,
        verb + describeTenant(tenant),
        builder -> {
          builder.addCommand(action, tenant);
          return true;
        });
  }

  private static String describeTenant(Tenant tenant) {
    return "tenant \"" + tenant.toEscapedName() + "\"";
  }

  private boolean editControls(
      String author, String description, Predicate<ControlsBuilder> mutation) {
    policyStore.requireControlsOnTopic();
    return policyStore
        .editControls(nextVersion -> {
          ControlsVersion activeControls = policyStore.getActivePolicies().getControlsVersion();
          ControlsBuilder builder = new ControlsBuilder(activeControls, System.currentTimeMillis());
          if (!mutation.test(builder)) {
            return Optional.empty();
          }
          int tenantCount = builder.pauses.size() + builder.overrides.size();
          if (tenantCount > MAX_TENANTS
              && tenantCount > activeControls.pauses().size() + activeControls.overrides().size()) {
            throw RequestRejectedException.conflict(
                "at most "
                    + MAX_TENANTS
                    + " tenants can be paused or overridden at once. Use a policy for more");
          }
          return Optional.of(builder.buildVersion(nextVersion, author, description));
        })
        .isPresent();
  }
}
