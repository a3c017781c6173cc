package dev.sluice.policy;

import dev.sluice.event.Tenant;
import dev.sluice.limit.Limit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An operator's pauses, overrides and commands, which apply in addition to the policies. Supply
 * them with {@link Policies#with}.
 *
 * @param paused the tenants whose events wait. A pause makes no event excess
 * @param overrides a replacement limit by tenant, applied as by {@link Policy#withOverride}
 * @param commands the commands, in ascending order of id
 */
public record Controls(Set<Tenant> paused, Map<Tenant, Limit> overrides, List<Command> commands) {
  /** No pauses, overrides or commands. */
  public static final Controls NONE = new Controls(Set.of(), Map.of(), List.of());

  /**
   * An action that each partition executes once. A partition stores the ids that it has executed.
   *
   * @param id a positive number above every earlier id, such as the time in milliseconds
   * @param action the action to execute
   * @param tenant the target, or null for all tenants, which {@link Action#RESET} does not accept
   */
  public record Command(long id, Action action, @Nullable Tenant tenant) {
    /** Requires a tenant for {@link Action#RESET}. */
    public Command {
      if (action == Action.RESET && tenant == null) {
        throw new IllegalArgumentException("RESET command " + id + " needs a tenant, but has null");
      }
    }
  }

  /** The action of a {@link Command}. */
  public enum Action {
    /** Dead-letters the events that are waiting when the command executes. */
    PURGE,
    /** Ends a pause that a dead letter or a send-back caused. */
    RESUME,
    /** Refills every balance of a tenant and of its subkeys, and cancels their debt. */
    RESET
  }

  /** Copies the collections. */
  public Controls {
    paused = Set.copyOf(paused);
    overrides = Map.copyOf(overrides);
    commands = List.copyOf(commands);
  }

  /** Returns the tenants that are paused or have an override. */
  public Stream<Tenant> tenants() {
    return Stream.concat(paused.stream(), overrides.keySet().stream()).distinct();
  }

  /** Returns the tenants whose pause or override differs in {@code other}. */
  public List<Tenant> findChangedTenants(Controls other) {
    return Stream.concat(tenants(), other.tenants())
        .distinct()
        .filter(tenant ->
            paused.contains(tenant) != other.paused.contains(tenant)
                || !Objects.equals(overrides.get(tenant), other.overrides.get(tenant)))
        .toList();
  }
}
