package dev.sluice.internal.text;

/** Validates the characters and length of Kafka topic names. */
public final class KafkaTopicNames {
  /** The maximum length of a topic name that a broker accepts. */
  public static final int MAX_LENGTH = 249;

  private KafkaTopicNames() {}

  /**
   * Returns whether {@code name} has 1 to 249 ASCII letters, digits, dots, underscores or hyphens.
   */
  public static boolean isValid(String name) {
    if (name.isEmpty() || name.length() > MAX_LENGTH) {
      return false;
    }
    // This runs for each record of the retry and rekey topics, so it avoids a regular expression.
    for (int i = 0; i < name.length(); i++) {
      char c = name.charAt(i);
      if (c > 'z' || !(Character.isLetterOrDigit(c) || c == '.' || c == '_' || c == '-')) {
        return false;
      }
    }
    return true;
  }
}
