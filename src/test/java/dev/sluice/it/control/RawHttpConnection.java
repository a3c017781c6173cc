package dev.sluice.it.control;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One TCP connection to a test's own instance, for requests that an HTTP client cannot send. */
final class RawHttpConnection implements AutoCloseable {
  private static final Pattern CONTENT_LENGTH = Pattern.compile("(?i)Content-Length: (\\d+)");

  /** Only keeps a failing test from hanging. */
  private static final int TIMEOUT_MS = 120_000;

  private final Socket socket = new Socket();

  RawHttpConnection(String url) throws IOException {
    socket.setReceiveBufferSize(4096);
    socket.setSoTimeout(TIMEOUT_MS);
    socket.connect(
        new InetSocketAddress(InetAddress.getLoopbackAddress(), URI.create(url).getPort()),
        TIMEOUT_MS);
  }

  /** Returns false if the server has closed the connection. */
  boolean sendText(String text) {
    try {
      socket.getOutputStream().write(text.getBytes(ISO_8859_1));
      return true;
    } catch (IOException _) {
      return false;
    }
  }

  /** Reads the status line and the headers of a response. */
  String readHead() throws IOException {
    InputStream input = socket.getInputStream();
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n") < 0) {
      int nextByte = input.read();
      if (nextByte < 0) {
        throw new IOException("the connection closed after: " + head);
      }
      head.append((char) nextByte);
    }
    return head.toString();
  }

  /** Sends {@code request}, reads the whole response, and returns its status. */
  int getStatus(String request) throws IOException {
    sendText(request);
    String head = readHead();
    Matcher length = CONTENT_LENGTH.matcher(head);
    socket.getInputStream().skipNBytes(length.find() ? Long.parseLong(length.group(1)) : 0);
    return Integer.parseInt(head.substring(9, 12));
  }

  long countBytesUntilClosed() throws IOException {
    return socket.getInputStream().transferTo(OutputStream.nullOutputStream());
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
