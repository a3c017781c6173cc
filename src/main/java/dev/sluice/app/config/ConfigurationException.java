package dev.sluice.app.config;

/**
 * The configuration is invalid, or incompatible with the cluster. The message has one line per
 * error.
 */
public final class ConfigurationException extends RuntimeException {
  public ConfigurationException(String message) {
    super(message);
  }
}
