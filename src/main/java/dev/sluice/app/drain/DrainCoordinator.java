package dev.sluice.app.drain;

import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.deployment.GroupTimeouts;
import dev.sluice.app.deployment.InstanceIdAndAddress;
import dev.sluice.app.error.SluiceFatalException;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.loss.LossRecorder;
import dev.sluice.app.offsets.OffsetTracker;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/**
 * Removes a deployment from a pipeline. It stops input consumption, waits until no event is in
 * flight, and hands the input offsets over to consumer groups. Every step is idempotent, so an
 * interrupted drain can be run again.
 */
public final class DrainCoordinator {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  private final Configuration config;
  private final AdminFacade admin;
  private final DeploymentStore store;
  private final DeploymentDescriptor descriptor;
  private final ConsumerGroupAdmin deploymentGroup;
  private final OffsetHandover handover;
  private final InFlightEventScanner scanner;

  private DrainCoordinator(Configuration config, AdminFacade admin) {
    this.config = config;
    this.admin = admin;
    store = new DeploymentStore(admin, new TopicRecordClient(config.kafka()), config.name());
    descriptor =
        store
            .readValue(DeploymentDescriptor.TYPE)
            .orElseThrow(() ->
                new ConfigurationException(
                    "no deployment \"%s\" has run on Kafka at %s. Check `name` and the input"
                        .formatted(config.name(), config.kafka().bootstrapServers())));
    deploymentGroup = admin.getGroup(config.name());
    handover = new OffsetHandover(admin, config.name(), descriptor.outputs());
    scanner = new InFlightEventScanner(config, admin, descriptor);
  }

  /**
   * Runs a drain, and returns whether it completed.
   *
   * @param groupIds the groups that consume the output, and will switch to the input
   * @param shouldKeepWaiting receives the current blocker every second, and returns false to stop
   *     waiting
   */
  public static boolean runDrain(
      Configuration config, List<String> groupIds, Predicate<DrainBlocker> shouldKeepWaiting) {
    return AdminFacade.runWithAdmin(
        config, admin -> new DrainCoordinator(config, admin).runDrain(groupIds, shouldKeepWaiting));
  }

  /** Resumes input consumption. Returns whether a drain had stopped it. */
  public static boolean cancelDrain(Configuration config) {
    return AdminFacade.runWithAdmin(
        config, admin -> new DrainCoordinator(config, admin).cancelDrain());
  }

  private boolean runDrain(List<String> groupIds, Predicate<DrainBlocker> shouldKeepWaiting) {
    List<ConsumerGroupAdmin> consumerGroups = groupIds.stream().map(admin::getGroup).toList();
    consumerGroups.forEach(this::requireOutputConsumer);
    DrainState initialState = readDrainState();
    if (!initialState.stopped()) {
      store.writeValue(DrainState.TYPE, initialState.withStoppedInput(List.of()));
    }
    for (Optional<DrainBlocker> blocker = advanceDrain(consumerGroups);
        blocker.isPresent();
        blocker = advanceDrain(consumerGroups)) {
      if (!shouldKeepWaiting.test(blocker.get())) {
        return false;
      }
      LockSupport.parkNanos(POLL_INTERVAL.toNanos());
    }
    return true;
  }

  /** Rejects a group that does not consume the output, so that a mistyped id starts no drain. */
  private void requireOutputConsumer(ConsumerGroupAdmin consumerGroup) {
    OffsetHandover.rejectShareGroup(consumerGroup);
    Collection<String> outputs = descriptor.outputs().values();
    boolean readsOutput =
        consumerGroup.hasOffsetsOn(outputs)
            || consumerGroup.mayBeConsumingTopics(outputs)
            || readDrainState().handedTo().contains(consumerGroup.getGroupId());
    if (!readsOutput) {
      throw new ConfigurationException(
          "group %s has no offsets on %s. Name the group that reads it"
              .formatted(consumerGroup.getGroupId(), String.join(", ", new TreeSet<>(outputs))));
    }
  }

  private Optional<DrainBlocker> advanceDrain(List<ConsumerGroupAdmin> consumerGroups) {
    DrainState drainState = readDrainState();
    if (!drainState.stopped()) {
      throw new SluiceFatalException("the drain was cancelled");
    }
    // Checks for running consumers before in-flight events, because a running consumer can still
    // send an event back.
    Optional<ConsumerGroupAdmin> activeGroup =
        consumerGroups.stream()
            .filter(group -> hasMembersBlockingHandover(group, drainState))
            .findFirst();
    return findInstancesStillReadingInput()
        .or(this::findInFlightEvents)
        .or(() -> findUnconsumedOutput(consumerGroups))
        .or(() -> activeGroup.flatMap(DrainCoordinator::createActiveGroupBlocker))
        .or(() -> handOverOffsets(consumerGroups, drainState));
  }

  /**
   * Returns whether the group has members that block the handover. Members do not block it if their
   * group already has the offsets and reads the input.
   */
  private boolean hasMembersBlockingHandover(
      ConsumerGroupAdmin consumerGroup, DrainState drainState) {
    return consumerGroup.hasMembers() && !hasSwitchedToInput(consumerGroup, drainState);
  }

  private boolean hasSwitchedToInput(ConsumerGroupAdmin consumerGroup, DrainState drainState) {
    return drainState.handedTo().contains(consumerGroup.getGroupId())
        && consumerGroup.mayBeConsumingTopics(descriptor.outputs().keySet())
        && !consumerGroup.mayBeConsumingTopics(descriptor.outputs().values())
        && handover.hasHandedOverTo(consumerGroup);
  }

  private Optional<DrainBlocker> findInstancesStillReadingInput() {
    long threadCount =
        deploymentGroup.fetchClientIds().stream()
            .filter(InstanceIdAndAddress::consumesInput)
            .count();
    if (threadCount > 0) {
      return DrainBlocker.of(0, "%d of Sluice's threads still read the input", threadCount);
    }
    return handover.hasStableInputOffsets()
        ? Optional.empty()
        : DrainBlocker.of(0, "a transaction that read the input is still open");
  }

  private Optional<DrainBlocker> findInFlightEvents() {
    return scanner
        .findInFlightEvents()
        .map(blocker ->
            !deploymentGroup.hasMembers()
                ? new DrainBlocker(
                    blocker.description()
                        + ", and no instance runs, or each waits for the schema registry",
                    blocker.eventCount())
                : blocker);
  }

  private Optional<DrainBlocker> findUnconsumedOutput(List<ConsumerGroupAdmin> consumerGroups) {
    return consumerGroups.stream()
        .flatMap(consumerGroup ->
            descriptor.outputs().values().stream()
                .distinct()
                .flatMap(output -> scanner.findUnconsumedOutput(consumerGroup, output).stream()))
        .findFirst();
  }

  private static Optional<DrainBlocker> createActiveGroupBlocker(ConsumerGroupAdmin consumerGroup) {
    return DrainBlocker.of(
        0, "group %s has read everything. Stop its consumers now", consumerGroup.getGroupId());
  }

  private Optional<DrainBlocker> handOverOffsets(
      List<ConsumerGroupAdmin> consumerGroups, DrainState observedState) {
    // Stores the group ids before it sets their offsets. A cancelled drain then never resumes
    // reading behind a group that has consumed further.
    DrainState updatedState =
        observedState.withStoppedInput(
            consumerGroups.stream().map(ConsumerGroupAdmin::getGroupId).toList());
    if (!readDrainState().equals(observedState)) {
      return DrainBlocker.of(0, "another command has changed the drain");
    }
    if (!updatedState.equals(observedState)) {
      store.writeValue(DrainState.TYPE, updatedState);
    }
    return consumerGroups.stream()
        .filter(consumerGroup ->
            !hasSwitchedToInput(consumerGroup, observedState)
                && !handover.copyOffsetsToGroup(consumerGroup))
        .findFirst()
        .flatMap(DrainCoordinator::createActiveGroupBlocker);
  }

  private boolean cancelDrain() {
    DrainState drainState = readDrainState();
    // An interrupted handover may have stored a group without setting its offsets.
    List<ConsumerGroupAdmin> consumerGroups =
        drainState.handedTo().stream()
            .map(admin::getGroup)
            .filter(group -> group.hasOffsetsOn(descriptor.outputs().keySet()))
            .toList();
    consumerGroups.forEach(handover::requireGroupStopped);
    if (!consumerGroups.isEmpty()
        && !(deploymentGroup.awaitNoMembers(GroupTimeouts.GROUP_EXIT_TIMEOUT)
            && handover.copyGroupOffsetsToDeployment(consumerGroups))) {
      throw new ConfigurationException(
          "the input was handed over to %s. To resume from those offsets, stop every instance of %s first"
              .formatted(String.join(", ", drainState.handedTo()), config.name()));
    }
    if (!consumerGroups.isEmpty()) {
      // Without a new snapshot, offsets that expire before the next start would be restored to an
      // older position.
      new OffsetTracker(config, admin, store, new LossRecorder(store)).captureSnapshot(true);
    }
    if (drainState.stopped()) {
      store.writeValue(DrainState.TYPE, DrainState.NOT_DRAINING);
    }
    return drainState.stopped();
  }

  private DrainState readDrainState() {
    return store.readValue(DrainState.TYPE).orElse(DrainState.NOT_DRAINING);
  }
}
