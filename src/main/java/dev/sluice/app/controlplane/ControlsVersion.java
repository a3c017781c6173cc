package dev.sluice.app.controlplane;

import dev.sluice.app.config.parse.LimitOverrideParser;
import dev.sluice.event.Tenant;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Controls;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/**
 * One stored version of all pauses, overrides and recent commands. Tenants are identified by their
 * escaped names. The component names are the stored JSON field names.
 *
 * @param by the author
 * @param change a description of the change, for the log
 */
public record ControlsVersion(
    int format,
    long version,
    String by,
    String change,
    Map<String, StoredPause> pauses,
    Map<String, StoredOverride> overrides,
    List<StoredCommand> commands)
    implements VersionedDocument {
  /**
   * The format number that this release writes. Format 1 lacks {@link Controls.Action#RESET}
   * commands, and is still read.
   */
  static final int CURRENT_FORMAT = 2;

  static final ControlsVersion EMPTY =
      new ControlsVersion(CURRENT_FORMAT, 0, "", "", Map.of(), Map.of(), List.of());

  /** An operator's pause. */
  public record StoredPause(String by, long sinceMs) {}

  /** An override. {@code limit} has the same settings as a limit in a policy. */
  public record StoredOverride(String by, long untilMs, Map<String, String> limit) {}

  /** A command for one tenant, or for every tenant if {@code all} is set. */
  public record StoredCommand(long id, Controls.Action action, boolean all, String tenant) {}

  /** The tenant's override, unless it has expired. */
  public Optional<StoredOverride> findActiveOverride(String tenant, long nowMs) {
    return Optional.ofNullable(overrides.get(tenant))
        .filter(override -> override.untilMs() > nowMs);
  }

  /**
   * Returns the controls that apply at {@code nowMs}. Throws if a tenant name or an override is
   * invalid.
   */
  Controls toControls(long nowMs, long maxRecordBytes) {
    Map<Tenant, Limit> limits = new HashMap<>();
    overrides.forEach((tenant, override) -> {
      if (override.untilMs() > nowMs) {
        limits.put(
            Tenant.parseEscapedName(tenant),
            LimitOverrideParser.parse(override.limit(), maxRecordBytes));
      }
    });
    return new Controls(
        pauses.keySet().stream().map(Tenant::parseEscapedName).collect(Collectors.toSet()),
        limits,
        commands.stream()
            .map(command ->
                new Controls.Command(
                    command.id(),
                    command.action(),
                    command.all() ? null : Tenant.parseEscapedName(command.tenant())))
            .toList());
  }

  OptionalLong findNextExpiryMs(long nowMs) {
    return overrides.values().stream()
        .mapToLong(StoredOverride::untilMs)
        .filter(untilMs -> untilMs > nowMs)
        .min();
  }

  ControlsVersion withVersion(long newVersion) {
    return new ControlsVersion(format, newVersion, by, change, pauses, overrides, commands);
  }
}
