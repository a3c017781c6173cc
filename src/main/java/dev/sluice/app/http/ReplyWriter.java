package dev.sluice.app.http;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.stream.IntStream;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Writes a {@link HttpReply} without blocking a thread. */
final class ReplyWriter {
  /**
   * Bounds each socket write, because the JDK copies a write into a direct buffer of the same size,
   * and caches that buffer per thread.
   */
  private static final int MAX_WRITE_BYTES = 64 << 10;

  private static final Map<String, String> SECURITY_HEADERS =
      Map.of(
          "Content-Security-Policy",
          "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
          "X-Content-Type-Options",
          "nosniff",
          "Referrer-Policy",
          "same-origin",
          "Cache-Control",
          "no-store");

  private ReplyWriter() {}

  static void writeReply(HttpReply reply, Response response, Callback callback) {
    byte[] body = reply.body();
    response.setStatus(reply.status());
    SECURITY_HEADERS.forEach(response.getHeaders()::put);
    reply.headers().forEach(response.getHeaders()::put);
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, reply.contentType());
    response.getHeaders().put(HttpHeader.CONTENT_LENGTH, body.length);
    ByteBuffer[] slices =
        IntStream.iterate(0, offset -> offset < body.length, offset -> offset + MAX_WRITE_BYTES)
            .mapToObj(offset ->
                ByteBuffer.wrap(body, offset, Math.min(MAX_WRITE_BYTES, body.length - offset)))
            .toArray(ByteBuffer[]::new);
    Content.copy(Content.Source.from(slices), response, callback);
  }
}
