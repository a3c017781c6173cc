package dev.sluice.app.http;

import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.internal.HttpConnection;

/** Creates HTTP/1.1 connections whose request headers are bounded and never cached. */
final class BoundedConnectionFactory extends HttpConnectionFactory {
  /** Bounds the request line and the headers. The longest tenant name takes 6 KiB in a query. */
  private static final int MAX_HEADER_BYTES = 16 << 10;

  /**
   * Bounds the number of header fields in a request, because Jetty bounds only their total size. 16
   * KiB can hold 4,000 fields, whose objects take over 300 KB of heap per connection before
   * authentication.
   */
  private static final int MAX_HEADER_FIELDS = 200;

  BoundedConnectionFactory() {
    HttpConfiguration httpConfig = getHttpConfiguration();
    httpConfig.setSendServerVersion(false);
    httpConfig.setRequestHeaderSize(MAX_HEADER_BYTES);
    // Disables Jetty's header caches. They replace a value with a cached value that differs only in
    // case, so an Authorization token would be replaced by an earlier request's token.
    httpConfig.setHeaderCacheSize(0);
    httpConfig.setHeaderCacheCaseSensitive(true);
  }

  @Override
  public Connection newConnection(Connector connector, EndPoint endPoint) {
    HttpConnection connection =
        new FieldCountingConnection(getHttpConfiguration(), connector, endPoint);
    connection.setTransferEncodingChunkMaxLength(getTransferEncodingChunkMaxLength());
    return configure(connection, connector, endPoint);
  }

  private static final class FieldCountingConnection extends HttpConnection {
    FieldCountingConnection(HttpConfiguration httpConfig, Connector connector, EndPoint endPoint) {
      super(httpConfig, connector, endPoint);
    }

    @Override
    protected RequestHandler newRequestHandler() {
      return new RequestHandler() {
        private int fieldCount;

        @Override
        public void messageBegin() {
          fieldCount = 0;
          super.messageBegin();
        }

        @Override
        public void parsedHeader(HttpField field) {
          countField();
          super.parsedHeader(field);
        }

        @Override
        public void parsedTrailer(HttpField field) {
          countField();
          super.parsedTrailer(field);
        }

        private void countField() {
          if (++fieldCount > MAX_HEADER_FIELDS) {
            throw new HttpException.RuntimeException(
                HttpStatus.REQUEST_HEADER_FIELDS_TOO_LARGE_431);
          }
        }
      };
    }
  }
}
