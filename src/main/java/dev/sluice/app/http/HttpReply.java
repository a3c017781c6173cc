package dev.sluice.app.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.app.api.ApiJson;
import java.util.Map;

/** A complete HTTP response. */
record HttpReply(int status, String contentType, byte[] body, Map<String, String> headers) {
  static HttpReply ofText(int status, String text) {
    return new HttpReply(
        status, "text/plain; charset=utf-8", (text + "\n").getBytes(UTF_8), Map.of());
  }

  static HttpReply ofJson(Object value) {
    return new HttpReply(200, "application/json", ApiJson.toBytes(value), Map.of());
  }

  static HttpReply ofError(int status, String message) {
    return new HttpReply(
        status, "application/json", ApiJson.toBytes(Map.of("error", message)), Map.of());
  }

  static HttpReply ofTooManyRequests(String cause) {
    return ofError(429, cause + ". Try again").withHeader("Retry-After", "1");
  }

  HttpReply withHeader(String header, String value) {
    return new HttpReply(status, contentType, body, Map.of(header, value));
  }
}
