package dev.sluice.app.kafka.transaction;

import static java.util.stream.Collectors.toMap;

import dev.sluice.app.kafka.AdminFacade;
import dev.sluice.app.kafka.transaction.OpenTransaction.CoordinatorState;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeProducersOptions;
import org.apache.kafka.clients.admin.DescribeProducersResult;
import org.apache.kafka.clients.admin.DescribeTransactionsOptions;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Compares the open transactions of a partition with their coordinators' state. Read-only. */
public final class TransactionInspector {
  private static final int TIMEOUT_MS = TransactionAdmin.REQUEST_TIMEOUT_MS;

  /** A transactional id that no producer uses, so only a wildcard ACL permits describing it. */
  private static final String UNUSED_TRANSACTIONAL_ID = "?sluice-acl-check";

  private static final Logger LOG = LoggerFactory.getLogger(TransactionInspector.class);

  private final Set<String> unreadableTopics = ConcurrentHashMap.newKeySet();
  private final Admin admin;

  TransactionInspector(Admin admin) {
    this.admin = admin;
  }

  /** Returns the partition's open transactions. It needs Read on the topic. */
  public List<OpenTransaction> listOpenTransactions(TopicPartition partition) {
    Map<Long, ProducerState> before = describeOpenProducers(partition);
    if (before.isEmpty()) {
      return List.of();
    }
    Map<Long, CoordinatorState> coordinators = describeCoordinators(before.keySet());
    // Describes the producers a second time, to exclude a transaction that ended normally after the
    // first request. Its coordinator no longer lists it either, so it would look like a hanging
    // transaction.
    return describeOpenProducers(partition).values().stream()
        .filter(after -> {
          ProducerState earlier = before.get(after.producerId());
          return earlier != null
              && earlier.producerEpoch() == after.producerEpoch()
              && earlier
                  .currentTransactionStartOffset()
                  .equals(after.currentTransactionStartOffset());
        })
        .map(producer ->
            new OpenTransaction(partition, producer, coordinators.get(producer.producerId())))
        .toList();
  }

  private Map<Long, ProducerState> describeOpenProducers(TopicPartition partition) {
    return AdminFacade.awaitResult(
            requestProducerStates(List.of(partition)).partitionResult(partition))
        .activeProducers()
        .stream()
        .filter(producer -> producer.currentTransactionStartOffset().isPresent())
        .collect(toMap(ProducerState::producerId, producer -> producer));
  }

  /**
   * Returns the state of {@code producerId} in each of {@code partitions} in which it has an open
   * transaction. It omits the topics on which this user lacks Read.
   */
  public Map<TopicPartition, ProducerState> findOpenPartitions(
      long producerId, Collection<TopicPartition> partitions) {
    DescribeProducersResult result = requestProducerStates(partitions);
    Map<TopicPartition, ProducerState> states = new HashMap<>();
    for (TopicPartition partition : partitions) {
      try {
        AdminFacade.awaitResult(result.partitionResult(partition)).activeProducers().stream()
            .filter(producer -> producer.producerId() == producerId)
            .filter(producer -> producer.currentTransactionStartOffset().isPresent())
            .forEach(producer -> states.put(partition, producer));
      } catch (TopicAuthorizationException _) {
        if (unreadableTopics.add(partition.topic())) {
          LOG.warn(
              "Cannot verify aborted transactions on topic {}, so a lost abort marker would duplicate events. Grant Read on it",
              partition.topic());
        }
      }
    }
    return states;
  }

  private DescribeProducersResult requestProducerStates(Collection<TopicPartition> partitions) {
    return admin.describeProducers(
        partitions, new DescribeProducersOptions().timeoutMs(TIMEOUT_MS));
  }

  private Map<Long, CoordinatorState> describeCoordinators(Collection<Long> producerIds) {
    ListTransactionsOptions options =
        new ListTransactionsOptions().filterProducerIds(producerIds).timeoutMs(TIMEOUT_MS);
    Map<Long, CoordinatorState> coordinators = new HashMap<>();
    for (TransactionListing listing :
        AdminFacade.awaitResult(admin.listTransactions(options).all())) {
      String transactionalId = listing.transactionalId();
      // A transactional id gets a new producer id when its epoch overflows, so the listing's
      // producer id may be stale.
      describeTransaction(transactionalId)
          .ifPresent(description ->
              coordinators.put(
                  description.producerId(), new CoordinatorState(transactionalId, description)));
    }
    return coordinators;
  }

  /** Returns the coordinator's state, or empty if it does not know {@code transactionalId}. */
  public Optional<TransactionDescription> describeTransaction(String transactionalId) {
    DescribeTransactionsOptions options = new DescribeTransactionsOptions().timeoutMs(TIMEOUT_MS);
    try {
      return Optional.of(
          AdminFacade.awaitResult(
              admin
                  .describeTransactions(List.of(transactionalId), options)
                  .description(transactionalId)));
    } catch (TransactionalIdNotFoundException _) {
      return Optional.empty();
    }
  }

  /**
   * Returns whether this principal may describe other applications' transactional ids. If not,
   * Kafka's listings omit those ids.
   */
  public boolean canDescribeAllTransactionalIds() {
    try {
      var _ = describeTransaction(UNUSED_TRANSACTIONAL_ID);
      return true;
    } catch (TransactionalIdAuthorizationException _) {
      return false;
    }
  }
}
