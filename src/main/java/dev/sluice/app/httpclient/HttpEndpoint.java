package dev.sluice.app.httpclient;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Base64;
import org.jspecify.annotations.Nullable;

/**
 * The address and basic-authentication credentials of an HTTP server. {@link #toString} omits the
 * credentials.
 *
 * @param baseUrl the URL without credentials and without a trailing slash
 * @param credentials {@code user:password}, or null
 */
public record HttpEndpoint(String baseUrl, @Nullable String credentials) {
  /**
   * Parses a URL. The message of the exception for an invalid URL omits {@code text}, because it
   * may contain credentials.
   *
   * @param exampleHostAndPort the example to show in the exception's message
   * @throws IllegalArgumentException if {@code text} is not a valid HTTP or HTTPS base URL
   */
  public static HttpEndpoint parse(String text, String exampleHostAndPort) {
    try {
      URI uri = new URI(text.contains("://") ? text : "http://" + text);
      if (String.valueOf(uri.getScheme()).matches("(?i)https?")
          && uri.getHost() != null
          && uri.getPort() <= 0xFFFF
          && !uri.getRawPath().contains("@")
          && uri.getQuery() == null
          && uri.getFragment() == null) {
        String baseUrl = uri.toString().replaceFirst("//[^/]*@", "//").replaceFirst("/*$", "");
        return new HttpEndpoint(baseUrl, uri.getUserInfo());
      }
    } catch (URISyntaxException _) {
      // The exception's message would quote the credentials.
    }
    throw new IllegalArgumentException(
        "is not a server's address. Write it like http://%s, with no _ in the host, and a password percent-encoded"
            .formatted(exampleHostAndPort));
  }

  /** Returns the value of the {@code Authorization} header, or null without credentials. */
  @Nullable String getAuthorizationHeader() {
    return credentials == null
        ? null
        : "Basic " + Base64.getEncoder().encodeToString(credentials.getBytes(UTF_8));
  }

  @Override
  public String toString() {
    return baseUrl;
  }
}
