package dev.sluice.internal.engine;

import dev.sluice.event.Reason;
import dev.sluice.internal.engine.paging.BacklogPager;
import dev.sluice.internal.engine.state.DeadLetterPauseTracker;
import dev.sluice.internal.engine.state.DueTimeQueue;
import dev.sluice.internal.engine.state.EventQueue;
import dev.sluice.internal.engine.state.PartitionClock;
import dev.sluice.internal.engine.state.RateLimitState;
import dev.sluice.internal.engine.state.SubkeyState;
import dev.sluice.internal.engine.state.TenantBacklog;
import dev.sluice.internal.engine.state.TenantState;
import dev.sluice.internal.engine.state.TenantStateRepository;
import dev.sluice.internal.engine.storage.ExecutedCommands;
import dev.sluice.internal.engine.storage.PartitionMetadata;
import dev.sluice.policy.Controls;
import java.util.List;
import java.util.function.Consumer;

/**
 * Executes each operator command exactly once. The ids of the executed commands are part of the
 * {@link PartitionMetadata}, which is committed in the same transaction as their effects.
 */
final class OperatorCommandExecutor {
  private final TenantStateRepository states;
  private final DeadLetterPauseTracker pauseTracker;
  private final PartitionMetadata metadata;
  private final DueTimeQueue dueQueues;
  private final IdleStateSweeper sweeper;
  private final BacklogPager pager;
  private final PartitionClock clock;

  OperatorCommandExecutor(
      TenantStateRepository states,
      DeadLetterPauseTracker pauseTracker,
      PartitionMetadata metadata,
      DueTimeQueue dueQueues,
      IdleStateSweeper sweeper,
      BacklogPager pager,
      PartitionClock clock) {
    this.states = states;
    this.pauseTracker = pauseTracker;
    this.metadata = metadata;
    this.dueQueues = dueQueues;
    this.sweeper = sweeper;
    this.pager = pager;
    this.clock = clock;
  }

  void executePendingCommands(Controls controls) {
    ExecutedCommands executedCommands = metadata.getExecutedCommands();
    List<Controls.Command> pendingCommands =
        executedCommands.findUnexecutedCommands(controls.commands(), clock.getWallMs());
    executedCommands.markExecuted(controls.commands(), clock.getWallMs());
    pendingCommands.forEach(this::execute);
  }

  private void execute(Controls.Command command) {
    Consumer<TenantState> action =
        switch (command.action()) {
          case PURGE -> this::purgeTenant;
          case RESUME -> this::resumeTenant;
          case RESET -> this::resetTenant;
        };
    if (command.tenant() != null) {
      action.accept(states.getTenantState(command.tenant(), null));
      return;
    }
    states.getBacklogs().getBacklogs().stream().map(TenantBacklog::getTenantState).forEach(action);
    if (command.action() == Controls.Action.RESUME) {
      resumeOtherTenants();
    } else if (!states.getBacklogs().areAllBacklogsOnHeap()) {
      metadata
          .getDeferredCommands()
          .deferPurgeAll(clock.getMonotonicMs(), metadata.allocateBacklogId());
    }
    pager.revalidatePagedBacklogs();
  }

  /** Resumes the tenants that have no backlog on the heap. */
  private void resumeOtherTenants() {
    for (RateLimitState state : states.getIdleStates()) {
      if (state instanceof TenantState tenant) {
        resumeTenant(tenant);
      }
    }
    if (!states.areAllStatesOnHeap() || !states.getBacklogs().areAllBacklogsOnHeap()) {
      pauseTracker.resumeStoredTenants();
      sweeper.restartSweep();
    }
  }

  private void resumeTenant(TenantState tenant) {
    if (pauseTracker.resume(tenant)) {
      onTenantChanged(tenant);
    }
  }

  private void resetTenant(TenantState tenant) {
    resetBalances(tenant);
    tenant.getSubkeyQueues().forEach(queue -> resetBalances(queue.getTenantOrSubkeyState()));
    states.getIdleStates().stream()
        .filter(
            state -> state instanceof SubkeyState && state.getTenant().equals(tenant.getTenant()))
        .forEach(this::resetBalances);
    if (states.mayHaveSubkeysOnlyInStore(tenant.getTenant())) {
      metadata.getDeferredCommands().deferSubkeyReset(tenant.getTenant());
    }
    onTenantChanged(tenant);
  }

  private void resetBalances(RateLimitState state) {
    states.advanceState(state);
    state.resetBalances();
    states.markDirty(state);
  }

  private void purgeTenant(TenantState tenant) {
    TenantBacklog backlog = tenant.getBacklog();
    if (backlog != null) {
      backlog
          .streamQueues()
          .map(EventQueue::getTenantOrSubkeyState)
          .forEach(owner -> {
            owner.purgeQueue(clock.getMonotonicMs());
            states.markDirty(owner);
          });
      pauseTracker.pauseAfterUndeliveredEvent(tenant, Reason.PURGED.toString());
      onTenantChanged(tenant);
    }
  }

  private void onTenantChanged(TenantState tenant) {
    states.markDirty(tenant);
    dueQueues.scheduleAllQueues(tenant, clock.getMonotonicMs());
    sweeper.requestSweep();
  }
}
