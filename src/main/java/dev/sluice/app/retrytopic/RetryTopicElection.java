package dev.sluice.app.retrytopic;

import dev.sluice.app.deployment.DeploymentDescriptor;
import dev.sluice.app.deployment.DeploymentStore;
import dev.sluice.app.deployment.DrainState;
import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicInfo;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.common.errors.AuthorizationException;

/**
 * Maintains the {@link RetryTopicClaim}, so that exactly one of the deployments that share a retry
 * topic is its primary. The first deployment stays primary until it is retired. In a tie, the
 * lowest name wins.
 */
public final class RetryTopicElection {
  /**
   * The interval between elections. It is long, because an election reads every deployment topic in
   * the cluster.
   */
  public static final long INTERVAL_MS = Duration.ofMinutes(10).toMillis();

  /** Another deployment on the same retry topic. An older release stores no claim. */
  private record OtherDeployment(
      String name, Collection<String> outputs, Optional<RetryTopicClaim> claim) {}

  private final AdminFacade admin;
  private final DeploymentStore store;
  private volatile boolean isSoleDeployment;
  private volatile Set<String> peerOutputs = Set.of();

  public RetryTopicElection(AdminFacade admin, DeploymentStore store) {
    this.admin = admin;
    this.store = store;
  }

  /**
   * Stores this deployment's claim on the retry topic at startup. The deployment's descriptor must
   * already be stored, so that a concurrently starting deployment finds it.
   *
   * @param isJustCreated whether the retry topic was missing before this start
   */
  public void prepareClaim(TopicInfo retryTopic, boolean isJustCreated) {
    Optional<RetryTopicClaim> stored = store.readValue(RetryTopicClaim.TYPE);
    Optional<RetryTopicClaim> previous =
        stored.filter(claim -> claim.topic().equals(retryTopic.name()));
    boolean created =
        isJustCreated
            || previous
                .filter(claim -> claim.created() && claim.topicId().equals(retryTopic.id()))
                .isPresent();
    // A deployment that is already primary starts without waiting for an election, which runs later
    // in the background.
    boolean primary =
        previous.filter(RetryTopicClaim::primary).isPresent()
            || winsElection(listOtherDeployments(retryTopic.name()), false);
    RetryTopicClaim claim =
        new RetryTopicClaim(
            RetryTopicClaim.FORMAT, retryTopic.name(), retryTopic.id(), created, primary);
    if (stored.isEmpty() && !created) {
      // Another instance may have just created the retry topic. Its claim must not be overwritten.
      store.writeIfAbsent(RetryTopicClaim.TYPE, claim);
    } else if (!stored.equals(Optional.of(claim))) {
      store.writeValue(RetryTopicClaim.TYPE, claim);
    }
  }

  /** Runs an election, and stores the claim if this deployment's role has changed. */
  public void refreshClaim() {
    RetryTopicClaim claim = store.readValue(RetryTopicClaim.TYPE).orElseThrow();
    List<OtherDeployment> peers = listOtherDeployments(claim.topic());
    isSoleDeployment = peers.isEmpty();
    boolean primary = winsElection(peers, claim.primary());
    if (primary != claim.primary()) {
      store.writeValue(
          RetryTopicClaim.TYPE,
          new RetryTopicClaim(
              claim.format(), claim.topic(), claim.topicId(), claim.created(), primary));
    }
  }

  /**
   * Returns whether the last election found no other deployment on the retry topic. False before
   * the first election.
   */
  boolean isSoleDeployment() {
    return isSoleDeployment;
  }

  /**
   * Returns a predicate that says whether this deployment delivers a retry record that names a
   * source topic but no deployment. If only this deployment, or only other deployments, have that
   * topic as an output, that decides it. Otherwise the primary deployment delivers the record.
   */
  public Predicate<String> createUnaddressedRecordFilter(
      RetryTopicClaim claim, List<String> ownOutputs) {
    return sourceTopic -> {
      boolean isOwnOutput = ownOutputs.contains(sourceTopic);
      return isOwnOutput == peerOutputs.contains(sourceTopic) ? claim.primary() : isOwnOutput;
    };
  }

  private boolean winsElection(List<OtherDeployment> peers, boolean isPrimary) {
    return peers.stream()
        .noneMatch(peer -> {
          boolean sortsFirst = peer.name().compareTo(store.getDeploymentName()) < 0;
          return peer.claim()
              .map(claim -> claim.primary() && (!isPrimary || sortsFirst))
              .orElse(!isPrimary && sortsFirst);
        });
  }

  private List<OtherDeployment> listOtherDeployments(String retryTopic) {
    List<OtherDeployment> peers =
        store.readOtherDeployments().entrySet().stream()
            .filter(entry -> entry.getValue().retry().equals(retryTopic))
            .flatMap(entry -> findActiveDeployment(entry.getKey(), entry.getValue()).stream())
            .toList();
    peerOutputs =
        peers.stream()
            .flatMap(peer -> peer.outputs().stream())
            .collect(Collectors.toUnmodifiableSet());
    return peers;
  }

  /**
   * Returns the other deployment, or empty if it is retired. A deployment with no running instances
   * is retired if it was drained, has no claim, or has been stopped until its offsets expired.
   */
  private Optional<OtherDeployment> findActiveDeployment(
      String name, DeploymentDescriptor descriptor) {
    DeploymentStore peerStore = store.openOtherDeployment(name);
    OtherDeployment peer =
        new OtherDeployment(
            name,
            descriptor.outputs().values(),
            peerStore
                .readValue(RetryTopicClaim.TYPE)
                .filter(claim -> claim.topic().equals(descriptor.retry())));
    boolean isDrained =
        peerStore.getCachedValue(DrainState.TYPE).filter(DrainState::stopped).isPresent();
    ConsumerGroupAdmin group = admin.getGroup(name);
    try {
      boolean isRetired =
          !group.hasMembers()
              && (isDrained || peer.claim().isEmpty() || group.fetchCommittedOffsets().isEmpty());
      return isRetired ? Optional.empty() : Optional.of(peer);
    } catch (AuthorizationException _) {
      return Optional.of(peer);
    }
  }
}
