package dev.sluice.app.controlplane;

import dev.sluice.event.Tenant;
import dev.sluice.policy.Controls;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds the next {@link ControlsVersion} from a mutable copy of the current one. */
final class ControlsBuilder {
  /** The number of distinct commands to retain for instances that are down. */
  private static final int MAX_COMMANDS = 5000;

  /**
   * Bounds the total length of the commands' tenant names, so that a version fits in one record.
   */
  private static final int MAX_COMMAND_CHARS = 2_000_000;

  final long nowMs;
  final Map<String, ControlsVersion.StoredPause> pauses;
  final Map<String, ControlsVersion.StoredOverride> overrides;
  private final List<ControlsVersion.StoredCommand> commands;

  ControlsBuilder(ControlsVersion baseVersion, long nowMs) {
    this.nowMs = nowMs;
    pauses = new HashMap<>(baseVersion.pauses());
    overrides = new HashMap<>(baseVersion.overrides());
    overrides.values().removeIf(override -> override.untilMs() <= nowMs);
    commands = new ArrayList<>(baseVersion.commands());
  }

  /** Appends a command for {@code tenant}, or for every tenant if it is null. */
  void addCommand(Controls.Action action, @Nullable Tenant tenant) {
    long id = commands.stream().mapToLong(command -> command.id() + 1).reduce(nowMs, Math::max);
    String tenantName = tenant == null ? "" : tenant.toEscapedName();
    // The new command replaces an earlier command with the same action and tenant, which a
    // partition may not have executed yet.
    commands.removeIf(earlierCommand ->
        earlierCommand.action() == action
            && (tenant == null
                || (!earlierCommand.all() && earlierCommand.tenant().equals(tenantName))));
    commands.add(new ControlsVersion.StoredCommand(id, action, tenant == null, tenantName));
  }

  ControlsVersion buildVersion(long version, String author, String change) {
    int retainedCount = 0;
    long totalChars = 0;
    for (ControlsVersion.StoredCommand command : commands.reversed()) {
      totalChars += command.tenant().length();
      retainedCount += retainedCount < MAX_COMMANDS && totalChars <= MAX_COMMAND_CHARS ? 1 : 0;
    }
    List<ControlsVersion.StoredCommand> retainedCommands =
        List.copyOf(commands.subList(commands.size() - retainedCount, commands.size()));

    return new ControlsVersion(
        ControlsVersion.CURRENT_FORMAT,
        version,
        author,
        change,
        pauses,
        overrides,
        retainedCommands);
  }
}
