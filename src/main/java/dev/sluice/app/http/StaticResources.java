package dev.sluice.app.http;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Loads the console's files and {@code openapi.yaml} from the class path. */
final class StaticResources {
  private static final Pattern RESOURCE_PATH =
      Pattern.compile("/([a-z-]+\\.(html|js|css|svg|yaml))");
  private static final Map<String, String> CONTENT_TYPES_BY_EXTENSION =
      Map.of(
          "html",
          "text/html",
          "js",
          "text/javascript",
          "css",
          "text/css",
          "svg",
          "image/svg+xml",
          "yaml",
          "application/yaml");

  private StaticResources() {}

  static Optional<HttpReply> loadResource(String path) throws IOException {
    Matcher matcher = RESOURCE_PATH.matcher(path.equals("/") ? "/index.html" : path);
    if (!matcher.matches()) {
      return Optional.empty();
    }
    try (InputStream in = StaticResources.class.getResourceAsStream(matcher.group(1))) {
      return in == null
          ? Optional.empty()
          : Optional.of(
              new HttpReply(
                  200,
                  CONTENT_TYPES_BY_EXTENSION.get(matcher.group(2)) + "; charset=utf-8",
                  in.readAllBytes(),
                  Map.of()));
    }
  }
}
