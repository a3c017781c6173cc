package dev.sluice.app.http;

import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import dev.sluice.internal.text.UnitParser;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/**
 * Reads a request body without blocking a thread. It reserves memory for the bytes that have
 * arrived, not for the declared length, and calls exactly one of its two callbacks. The receiver of
 * the body must close the reservation.
 */
final class BodyReader implements Runnable {
  private final Request request;
  private final int maxBytes;
  private final BodyMemoryBudget.MemoryReservation reservation;
  private final BiConsumer<byte[], BodyMemoryBudget.MemoryReservation> onBody;
  private final Consumer<HttpReply> onError;
  private long receivedBytes;

  /**
   * The body bytes received so far. Null after the memory reservation has failed or been revoked.
   * The rest of the body is then read and discarded, because a client that is still sending would
   * get a connection reset instead of the status.
   */
  private volatile @Nullable ByteArrayBuilder buffer = new ByteArrayBuilder();

  BodyReader(
      Request request,
      int maxBytes,
      BodyMemoryBudget budget,
      BiConsumer<byte[], BodyMemoryBudget.MemoryReservation> onBody,
      Consumer<HttpReply> onError) {
    this.request = request;
    this.maxBytes = maxBytes;
    this.onBody = onBody;
    this.onError = onError;
    reservation = budget.createReservation(() -> buffer = null);
  }

  @Override
  public void run() {
    while (Math.max(request.getLength(), receivedBytes) <= maxBytes) {
      Content.Chunk chunk = request.read();
      if (chunk == null) {
        request.demand(this);
        return;
      }
      if (Content.Chunk.isFailure(chunk)) {
        reportError(HttpReply.ofError(400, "the body is incomplete, or its transfer timed out"));
        return;
      }
      boolean isLast = chunk.isLast();
      appendChunk(chunk);
      if (isLast && receivedBytes <= maxBytes) {
        completeBody();
        return;
      }
    }
    reportError(HttpReply.ofError(413, "the body is over " + UnitParser.formatBytes(maxBytes)));
  }

  private void appendChunk(Content.Chunk chunk) {
    receivedBytes += chunk.remaining();
    ByteArrayBuilder currentBuffer = buffer;
    if (currentBuffer != null && reservation.tryReserve(receivedBytes)) {
      currentBuffer.write(BufferUtil.toArray(chunk.getByteBuffer()));
    } else {
      discardBuffer();
    }
    chunk.release();
  }

  private void completeBody() {
    reservation.markTransferComplete();
    ByteArrayBuilder currentBuffer = buffer;
    if (currentBuffer == null) {
      reportError(
          HttpReply.ofTooManyRequests("the memory budget for large request bodies is exhausted"));
      return;
    }
    buffer = null;
    onBody.accept(currentBuffer.toByteArray(), reservation);
  }

  private void reportError(HttpReply reply) {
    discardBuffer();
    onError.accept(reply);
  }

  private void discardBuffer() {
    buffer = null;
    reservation.close();
  }
}
