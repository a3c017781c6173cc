package dev.sluice.app.kafka.transaction;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.ConsumerGroupAdmin;
import dev.sluice.app.kafka.TopicRecordClient;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FenceProducersOptions;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.TransactionState;

/** Identifies and fences the transactional ids of one deployment. Thread-safe. */
public final class TransactionAdmin {
  static final int REQUEST_TIMEOUT_MS = 3000;

  /**
   * The coordinator stores this value as the transaction timeout of a fenced id. The distinctive
   * value shows any instance that the id was fenced, and that no producer has been initialized
   * since.
   */
  static final int FENCE_TIMEOUT_MS = 3001;

  private final Admin admin;
  private final ConsumerGroupAdmin group;

  /** Matches a stream thread's transactional id: {@code APPLICATION_ID-PROCESS_ID-THREAD}. */
  private final Pattern threadIdPattern;

  public TransactionAdmin(AdminFacade adminFacade, String deploymentName) {
    admin = adminFacade.getAdminClient();
    group = adminFacade.getGroup(deploymentName);
    threadIdPattern =
        Pattern.compile(
            Pattern.quote(group.getGroupId()) + "-(\\p{XDigit}{8}-[\\p{XDigit}-]{27})-\\d+");
  }

  /**
   * Aborts each transaction that has been open for {@code minOpenDurationMs} and whose process is
   * not in the group. A member's client id contains its process id, unless {@code client.id} is
   * set.
   *
   * @return the transactional ids of the aborted transactions
   */
  public List<String> abortOrphanedTransactions(long minOpenDurationMs) {
    ListTransactionsOptions options =
        new ListTransactionsOptions()
            .filterStates(List.of(TransactionState.ONGOING))
            .filterOnDuration(minOpenDurationMs)
            .timeoutMs(REQUEST_TIMEOUT_MS);
    List<Matcher> threadIdMatches =
        AdminFacade.awaitResult(admin.listTransactions(options).all()).stream()
            .map(listing -> threadIdPattern.matcher(listing.transactionalId()))
            .filter(Matcher::matches)
            .toList();
    if (threadIdMatches.isEmpty()) {
      return List.of();
    }
    List<String> clientIds = group.fetchClientIds();
    List<String> orphanIds =
        threadIdMatches.stream()
            .filter(match ->
                clientIds.stream().noneMatch(clientId -> clientId.contains(match.group(1))))
            .map(Matcher::group)
            .toList();
    if (!orphanIds.isEmpty()) {
      fenceProducers(orphanIds);
    }
    return orphanIds;
  }

  /** Increments the epoch of each id, which aborts its ongoing transaction. */
  public void fenceProducers(List<String> transactionalIds) {
    FenceProducersOptions options = new FenceProducersOptions().timeoutMs(FENCE_TIMEOUT_MS);
    AdminFacade.awaitResult(admin.fenceProducers(transactionalIds, options).all());
  }

  /**
   * Returns whether {@code transactionalId} belongs to this deployment's redrive or stream threads.
   */
  public boolean isOwnTransactionalId(String transactionalId) {
    return transactionalId.equals(getRedriveTransactionalId())
        || threadIdPattern.matcher(transactionalId).matches();
  }

  public String getRedriveTransactionalId() {
    return group.getGroupId() + "-redrive";
  }

  public String getDeploymentName() {
    return group.getGroupId();
  }

  public BlockedPartitionProbe createBlockedPartitionProbe() {
    return new BlockedPartitionProbe(admin, group.getGroupId());
  }

  public TransactionInspector createInspector() {
    return new TransactionInspector(admin);
  }

  TransactionCommitter createCommitter(TopicRecordClient recordClient) {
    return new TransactionCommitter(
        admin, createInspector(), recordClient.getSettings(), group.getGroupId());
  }

  TransactionAborter createAborter(TopicRecordClient recordClient) {
    return new TransactionAborter(admin, recordClient, this::fenceProducers);
  }
}
