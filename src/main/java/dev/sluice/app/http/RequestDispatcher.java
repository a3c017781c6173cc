package dev.sluice.app.http;

import dev.sluice.app.controlplane.RequestRejectedException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs operations off the server's threads, within bounds on concurrency and memory. No thread
 * waits for a client: a body is read before its operation is queued, and a reply is written
 * asynchronously.
 */
final class RequestDispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(RequestDispatcher.class);
  private static final long BUDGET_BYTES =
      Math.min(64L << 20, Runtime.getRuntime().maxMemory() / 24);
  private static final long RESERVATION_RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private final ConnectionLimiter connectionLimiter;
  private final RequestExecutors executors = new RequestExecutors();
  private final BodyMemoryBudget requestBudget =
      new BodyMemoryBudget(BUDGET_BYTES, System::nanoTime);
  private final BodyMemoryBudget replyBudget = new BodyMemoryBudget(BUDGET_BYTES, System::nanoTime);

  /** One request, with the response and the callback that complete it. */
  record HttpExchange(Request request, Response response, Callback callback) {
    Connection getConnection() {
      return request.getConnectionMetaData().getConnection();
    }

    void closeConnection() {
      getConnection().getEndPoint().close();
    }
  }

  RequestDispatcher(ConnectionLimiter connectionLimiter) {
    this.connectionLimiter = connectionLimiter;
  }

  /** Sends a reply that is too small to need a memory reservation. */
  void sendReply(HttpExchange exchange, HttpReply reply) {
    connectionLimiter.markRequestFinished(exchange.getConnection());
    ReplyWriter.writeReply(reply, exchange.response(), exchange.callback());
  }

  /** Reads the body, then submits {@code operation} with it. */
  void submitWithBody(
      HttpExchange exchange,
      HttpRequestCategory requestClass,
      int maxBodyBytes,
      Function<byte[], HttpReply> operation) {
    connectionLimiter.markRequestFinished(exchange.getConnection());
    new BodyReader(
            exchange.request(),
            maxBodyBytes,
            requestBudget,
            (body, reservation) -> {
              Supplier<HttpReply> boundOperation =
                  () -> {
                    try (reservation) {
                      return operation.apply(body);
                    }
                  };
              if (!submitOperation(exchange, requestClass, boundOperation)) {
                reservation.close();
              }
            },
            error -> sendReply(exchange, error))
        .run();
  }

  /** Queues {@code operation}. If the queue is full, replies with 429 and returns false. */
  boolean submitOperation(
      HttpExchange exchange, HttpRequestCategory requestClass, Supplier<HttpReply> operation) {
    connectionLimiter.markRequestInProgress(exchange.getConnection());
    // Ignores the idle timeout while the operation runs. That timeout is meant for a client that
    // stalls a transfer.
    exchange.request().addIdleTimeoutListener(_ -> false);
    if (executors.trySubmit(requestClass, () -> executeAndReply(exchange, operation))) {
      return true;
    }
    sendReply(
        exchange,
        HttpReply.ofTooManyRequests(
            "%d %s are already queued"
                .formatted(RequestExecutors.MAX_QUEUED_REQUESTS, requestClass.description)));
    return false;
  }

  private void executeAndReply(HttpExchange exchange, Supplier<HttpReply> operation) {
    HttpReply reply = executeOperation(exchange, operation);
    BodyMemoryBudget.MemoryReservation reservation =
        replyBudget.createReservation(exchange::closeConnection);
    // Waits for memory instead of replying 429, because the operation has already taken effect. The
    // wait is bounded, since every other reply is either sent or aborted after the grace period.
    while (!reservation.tryReserve(reply.body().length)) {
      LockSupport.parkNanos(RESERVATION_RETRY_NANOS);
    }
    Callback releaseCallback = Callback.from(reservation::close, exchange.callback());
    sendReply(new HttpExchange(exchange.request(), exchange.response(), releaseCallback), reply);
  }

  private static HttpReply executeOperation(HttpExchange exchange, Supplier<HttpReply> operation) {
    try {
      return operation.get();
    } catch (RequestRejectedException e) {
      return HttpReply.ofError(getHttpStatus(e), String.valueOf(e.getMessage()));
    } catch (RuntimeException | Error e) {
      // Every failure must complete the request, or its connection could never be evicted.
      LOG.error("{} failed", Request.getPathInContext(exchange.request()), e);
      return HttpReply.ofError(500, "internal error. See the instance's log for the cause");
    }
  }

  private static int getHttpStatus(RequestRejectedException rejection) {
    return switch (rejection.getKind()) {
      case INVALID -> 400;
      case NOT_FOUND -> 404;
      case CONFLICT -> 409;
      case UNAVAILABLE -> 503;
    };
  }

  void shutDown() {
    executors.shutDown();
  }
}
