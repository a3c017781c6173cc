package dev.sluice.app.http;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.Set;
import org.eclipse.jetty.io.Connection;

/**
 * Bounds the open connections without making a new one wait. Above the limit it closes the
 * connection that has waited longest for its client, whether that client is idle, sends slowly or
 * reads slowly. A connection whose request is queued or executing is pinned, and is never closed.
 * Thread-safe.
 */
final class ConnectionLimiter implements Connection.Listener {
  /**
   * The maximum number of open connections. It must exceed the number of requests that {@link
   * RequestExecutors} can run and queue, so that some connection can always be evicted.
   */
  static final int MAX_CONNECTIONS = 256;

  private final SequencedSet<Connection> evictableConnections = new LinkedHashSet<>();
  private final Set<Connection> pinnedConnections = new HashSet<>();

  @Override
  public void onOpened(Connection connection) {
    addConnectionAndSelectEviction(connection)
        .ifPresent(evictedConnection -> evictedConnection.getEndPoint().close());
  }

  private synchronized Optional<Connection> addConnectionAndSelectEviction(Connection connection) {
    evictableConnections.add(connection);
    return evictableConnections.size() + pinnedConnections.size() > MAX_CONNECTIONS
        ? Optional.of(evictableConnections.removeFirst())
        : Optional.empty();
  }

  @Override
  public synchronized void onClosed(Connection connection) {
    evictableConnections.remove(connection);
    pinnedConnections.remove(connection);
  }

  synchronized void markRequestInProgress(Connection connection) {
    if (evictableConnections.remove(connection)) {
      pinnedConnections.add(connection);
    }
  }

  /**
   * Marks the connection as having no request in progress, and makes it the last candidate for
   * eviction.
   */
  synchronized void markRequestFinished(Connection connection) {
    if (pinnedConnections.remove(connection) || evictableConnections.contains(connection)) {
      evictableConnections.addLast(connection);
    }
  }
}
