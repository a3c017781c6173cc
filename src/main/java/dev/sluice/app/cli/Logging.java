package dev.sluice.app.cli;

import java.util.Map;

/** Configures SLF4J's simple logger. Must be called before the first logger is created. */
final class Logging {
  private static final String PROPERTY_PREFIX = "org.slf4j.simpleLogger.";

  private Logging() {}

  /**
   * Sets the log levels. A system property that is already set, for example through {@code
   * JAVA_OPTS}, takes precedence.
   */
  static void configureLevels(String sluiceLevel, String kafkaLevel) {
    Map.of(
            "defaultLogLevel",
            kafkaLevel,
            "log.dev.sluice",
            sluiceLevel,
            "showDateTime",
            "true",
            "dateTimeFormat",
            "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            "showThreadName",
            "false",
            "showLogName",
            Boolean.toString(!kafkaLevel.equals("off")))
        .forEach(
            (name, value) -> System.getProperties().putIfAbsent(PROPERTY_PREFIX + name, value));
  }
}
