package dev.sluice.app.http;

import dev.sluice.app.config.BearerToken;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Checks the Host, Origin and Authorization headers of every request other than a health check.
 *
 * @param isBoundToLoopback whether the server accepts only local connections
 */
record AccessFilter(boolean isBoundToLoopback, Optional<BearerToken> token) {
  private static final Pattern LOOPBACK_HOST =
      Pattern.compile("(?i)(localhost|127(\\.\\d{1,3}){3}|\\[(::1|0:0:0:0:0:0:0:1)])(:\\d{1,5})?");

  boolean servesOnlyHealthChecks() {
    return !isBoundToLoopback && token.isEmpty();
  }

  /**
   * Returns the error reply if the request is denied.
   *
   * @param isStaticResource whether the request is for one of the console's files. Those contain no
   *     deployment data and include the login form, so they require no token
   */
  Optional<HttpReply> checkAccess(
      Function<String, @Nullable String> headerLookup, boolean isStaticResource) {
    if (servesOnlyHealthChecks()) {
      return createRejection(
          403,
          "this instance listens beyond loopback with no token, so it serves only the health checks. Set "
              + BearerToken.VARIABLE);
    }
    String host = Objects.toString(headerLookup.apply("Host"), "");
    // Requires a loopback Host header, which prevents DNS rebinding. With a token this check is
    // unnecessary, because a web page cannot obtain the token.
    if (token.isEmpty() && !LOOPBACK_HOST.matcher(host).matches()) {
      return createRejection(
          403,
          "without a token, the Host must be localhost or a loopback address. Set "
              + BearerToken.VARIABLE);
    }
    if (isStaticResource) {
      return Optional.empty();
    }
    if (isCrossOrigin(headerLookup.apply("Origin"), headerLookup.apply("Sec-Fetch-Site"), host)) {
      return createRejection(
          403,
          "a page from another origin may not use this API. Behind a proxy, pass the Host header on");
    }
    return token
        .filter(expectedToken -> !expectedToken.matchesHeader(headerLookup.apply("Authorization")))
        .map(_ ->
            HttpReply.ofError(
                    401,
                    "the token is missing or wrong. It is the instance's " + BearerToken.VARIABLE)
                .withHeader("WWW-Authenticate", "Bearer"));
  }

  private static boolean isCrossOrigin(
      @Nullable String origin, @Nullable String fetchSite, String host) {
    return (fetchSite != null && !fetchSite.equals("same-origin") && !fetchSite.equals("none"))
        || (origin != null
            && !origin.equalsIgnoreCase("http://" + host)
            && !origin.equalsIgnoreCase("https://" + host));
  }

  private static Optional<HttpReply> createRejection(int status, String message) {
    return Optional.of(HttpReply.ofError(status, message));
  }
}
