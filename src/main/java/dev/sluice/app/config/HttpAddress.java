package dev.sluice.app.config;

import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The host and port of the HTTP server.
 *
 * @param isExplicit whether the user configured the address. If not, the server may use another
 *     port when the default port is in use
 */
public record HttpAddress(String host, int port, boolean isExplicit) {
  public static final HttpAddress DEFAULT = new HttpAddress("127.0.0.1", 8080, false);
  private static final Pattern ADDRESS_PATTERN =
      Pattern.compile("(?:(?:http://)?([\\w.-]+|\\[[\\p{XDigit}:.]+]):)?(\\d{1,5})/?");

  /**
   * Parses {@code host:port}, or a port on the loopback interface. Returns empty for {@code off}.
   */
  public static Optional<HttpAddress> parse(String text) {
    if (NameMatcher.normalizeName(text).matches("off|none|false|no")) {
      return Optional.empty();
    }
    Matcher matcher = ADDRESS_PATTERN.matcher(text);
    if (!matcher.matches() || Integer.parseInt(matcher.group(2)) > 65_535) {
      throw new IllegalArgumentException(
          "\"" + text + "\" is not an address. Write 127.0.0.1:8080, 0.0.0.0:8080 or off");
    }
    String host = Objects.toString(matcher.group(1), DEFAULT.host());
    return Optional.of(new HttpAddress(host, Integer.parseInt(matcher.group(2)), true));
  }

  @Override
  public String toString() {
    return host + ":" + port;
  }
}
