package dev.sluice.app.schema.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.sluice.app.httpclient.HttpEndpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/**
 * A mock of the schema registry's read API, on the loopback interface. Each subject has one
 * version.
 */
public final class MockRegistry implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** An HTTP response. Status 0 closes the connection without a response. */
  public record Reply(int status, Object body) {
    public static final Reply DISCONNECT = new Reply(0, "");

    public static Reply error(int status, int code) {
      return new Reply(status, Map.of("error_code", code, "message", "injected error"));
    }
  }

  public record Reference(String name, String subject, int version) {}

  private record Entry(
      int id, String subject, String type, String text, List<Reference> references) {}

  /** The path and query of each request received, in encoded form. */
  public final List<String> requests = new CopyOnWriteArrayList<>();

  /** Returns the response to inject for a request, or null for the normal response. */
  public volatile Function<String, Reply> faultInjector = _ -> null;

  /** The required {@code user:password}, or null if no authentication is required. */
  public volatile String credentials;

  private final List<Entry> entries = new CopyOnWriteArrayList<>();
  private final Map<String, Entry> entriesByPath = new ConcurrentHashMap<>();
  private final HttpServer server;

  public MockRegistry() {
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/", this::handleRequest);
    server.start();
  }

  public String getUrl() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  Optional<HttpEndpoint> getEndpoint() {
    return Optional.of(new HttpEndpoint(getUrl(), credentials));
  }

  public static UUID toGuid(int id) {
    return new UUID(-1, id);
  }

  public int registerAvro(Object schema) {
    return registerSchema("s" + entries.size(), "AVRO", schema.toString());
  }

  public int registerProtobuf(FileDescriptorProto file) {
    return registerProtobuf("s" + entries.size(), file, List.of());
  }

  public int registerProtobuf(
      String subject, FileDescriptorProto file, List<Reference> references) {
    String descriptor = Base64.getEncoder().encodeToString(file.toByteArray());
    return registerSchema(subject, "PROTOBUF", descriptor, references.toArray(Reference[]::new));
  }

  /** Registers a schema, and returns its id. */
  public int registerSchema(String subject, String type, String text, Reference... references) {
    Entry entry = new Entry(entries.size() + 1, subject, type, text, List.of(references));
    entries.add(entry);
    entriesByPath.put("/schemas/ids/" + entry.id(), entry);
    entriesByPath.put("/schemas/guids/" + toGuid(entry.id()), entry);
    entriesByPath.put("/subjects/" + subject + "/versions/1", entry);
    entriesByPath.put("/subjects/" + subject + "/versions/latest", entry);
    return entry.id();
  }

  private void handleRequest(HttpExchange exchange) throws IOException {
    try (exchange) {
      String request = exchange.getRequestURI().toString();
      requests.add(request);
      Reply reply =
          Optional.ofNullable(faultInjector.apply(request)).orElseGet(() -> createReply(exchange));
      if (reply.status() != 0) {
        byte[] body =
            reply.body() instanceof String text
                ? text.getBytes(UTF_8)
                : JSON.writeValueAsBytes(reply.body());
        // With keep-alive, each response would wait for a delayed TCP acknowledgement.
        exchange.getResponseHeaders().add("Connection", "close");
        exchange.sendResponseHeaders(reply.status(), body.length);
        exchange.getResponseBody().write(body);
      }
    }
  }

  private Reply createReply(HttpExchange exchange) {
    String authorization = exchange.getRequestHeaders().getFirst("Authorization");
    if (credentials != null
        && !("Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8)))
            .equals(authorization)) {
      return new Reply(401, Map.of("error_code", 401, "message", "Unauthorized: " + authorization));
    }
    String path = exchange.getRequestURI().getPath();
    if (path.equals("/subjects")) {
      return new Reply(200, entries.stream().map(Entry::subject).toList());
    }
    if (path.equals("/schemas/types")) {
      return new Reply(200, List.of("AVRO", "JSON", "PROTOBUF"));
    }
    Entry entry = entriesByPath.get(path);
    if (entry == null) {
      return Reply.error(
          404, path.startsWith("/schemas/") ? 40403 : path.startsWith("/subjects/") ? 40401 : 404);
    }
    return new Reply(200, createSchemaBody(entry, exchange.getRequestURI().toString()));
  }

  /**
   * Like a real registry, omits {@code schemaType} for Avro and returns Protobuf as source text by
   * default.
   */
  private static Map<String, Object> createSchemaBody(Entry entry, String request) {
    boolean isSource = entry.type().equals("PROTOBUF") && !request.contains("format=serialized");
    Map<String, Object> body = new HashMap<>();
    body.put("schema", isSource ? "syntax = \"proto3\";" : entry.text());
    if (!entry.type().equals("AVRO")) {
      body.put("schemaType", entry.type());
    }
    if (!entry.references().isEmpty()) {
      body.put("references", entry.references());
    }
    if (request.startsWith("/subjects/")) {
      body.putAll(Map.of("id", entry.id(), "subject", entry.subject(), "version", 1));
    }
    return body;
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
