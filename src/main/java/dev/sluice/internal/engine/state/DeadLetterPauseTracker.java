package dev.sluice.internal.engine.state;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import java.util.HashSet;
import java.util.Set;

/**
 * Starts and ends the pauses of {@code on-dead-letter: pause}, and keeps the partition's count of
 * them. Each pause is part of a {@link TenantState}, which may exist only in the store.
 */
public final class DeadLetterPauseTracker {
  /**
   * The maximum number of paused tenants that are remembered for tenant lists. A tenant with a
   * backlog is listed regardless.
   */
  private static final int MAX_LISTED_TENANTS = 1000;

  private final PartitionMetadata metadata;
  private final Set<Tenant> pausedTenants = new HashSet<>();

  public DeadLetterPauseTracker(PartitionMetadata metadata) {
    this.metadata = metadata;
  }

  /** Records that an event will not reach the output. Returns true if this pauses the tenant. */
  public boolean pauseAfterUndeliveredEvent(TenantState tenant, String cause) {
    if (!tenant.getPolicy().pausesOnDeadLetter() || tenant.getDeadLetterPause() != null) {
      return false;
    }
    long lastCommandId =
        Math.max(metadata.getExecutedCommands().getHighWaterMark(), metadata.getLastResumeAllId());
    tenant.setDeadLetterPause(new TenantState.DeadLetterPause(cause, lastCommandId));
    metadata.addPausedTenants(1);
    addToPausedTenants(tenant);
    return true;
  }

  /**
   * Adds a loaded tenant to the list of paused tenants if it has a dead-letter pause. In stored
   * formats 1 to 3, a later resume of all tenants is not applied on load, so that case is checked
   * here.
   */
  void onStateLoaded(TenantState tenant) {
    TenantState.DeadLetterPause pause = tenant.getDeadLetterPause();
    if (pause != null && pause.lastCommandId() < metadata.getLastResumeAllId()) {
      tenant.setDeadLetterPause(null);
    } else if (pause != null) {
      addToPausedTenants(tenant);
    }
  }

  private void addToPausedTenants(TenantState tenant) {
    if (pausedTenants.size() < MAX_LISTED_TENANTS) {
      pausedTenants.add(tenant.getTenant());
    }
  }

  /** Ends the tenant's dead-letter pause and send-back pause. Returns true if it had either. */
  public boolean resume(TenantState tenant) {
    boolean wasPaused = tenant.getDeadLetterPause() != null || tenant.isPausedBySendBack();
    if (tenant.getDeadLetterPause() != null) {
      metadata.addPausedTenants(-1);
      pausedTenants.remove(tenant.getTenant());
    }
    tenant.clearPauses();
    return wasPaused;
  }

  /**
   * Resumes the paused tenants that exist only in the store. Call it after resuming the tenants on
   * the heap.
   */
  public void resumeStoredTenants() {
    metadata.getDeferredCommands().deferResumeAll();
    metadata.addPausedTenants(-metadata.getPausedTenantCount());
    pausedTenants.clear();
  }

  /**
   * Returns the tenants with a dead-letter pause that have been seen so far. The first sweep of the
   * store finds those that are not on the heap.
   */
  public Set<Tenant> getPausedTenants() {
    return pausedTenants;
  }
}
