package dev.sluice.app.config.parse;

import dev.sluice.app.httpclient.HttpEndpoint;
import java.util.Optional;

/**
 * Parses {@code schema-registry} and {@code schema-registry-login}. Error messages omit both
 * values, which may contain credentials.
 */
final class RegistryConfigParser {
  private RegistryConfigParser() {}

  static Optional<HttpEndpoint> parseEndpoint(ConfigSection topSection) {
    HttpEndpoint endpoint =
        topSection.parseSetting(ConfigKeys.SCHEMA_REGISTRY, RegistryConfigParser::parseAddress);
    String credentials =
        topSection.parseSetting(
            ConfigKeys.SCHEMA_REGISTRY_LOGIN, RegistryConfigParser::validateCredentials);
    if (credentials != null && !topSection.hasSetting(ConfigKeys.SCHEMA_REGISTRY)) {
      topSection.reportError(
          ConfigKeys.SCHEMA_REGISTRY_LOGIN,
          "no registry is configured. Set `schema-registry`, or remove this setting");
    }
    if (endpoint == null || credentials == null) {
      return Optional.ofNullable(endpoint);
    }
    if (endpoint.credentials() != null) {
      topSection.reportError(
          ConfigKeys.SCHEMA_REGISTRY_LOGIN,
          "the address in `schema-registry` also contains credentials. Remove one");
    }
    return Optional.of(new HttpEndpoint(endpoint.baseUrl(), credentials));
  }

  private static HttpEndpoint parseAddress(String text) {
    if (text.matches("(?is).*,\\s*https?://.*")) {
      throw new IllegalArgumentException(
          "takes one address. Use one registry instance, or a load balancer");
    }
    return HttpEndpoint.parse(text, "registry:8081");
  }

  private static String validateCredentials(String text) {
    if (!text.contains(":")) {
      throw new IllegalArgumentException("should have the form USER:PASSWORD, or KEY:SECRET");
    }
    return text;
  }
}
