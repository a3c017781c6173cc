package dev.sluice.app.config;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.kafka.streams.StreamsConfig;

/**
 * The user's Kafka settings, which are passed to every client. {@link #toString} prints only the
 * names, because values may be secrets.
 */
public record KafkaSettings(Map<String, String> values) {
  private static final int MIN_SECRET_LENGTH = 3;

  /** The keywords and class names in a JAAS configuration, which are not redacted. */
  private static final Pattern JAAS_KEYWORD =
      Pattern.compile("required|username|password|org\\.apache\\.kafka\\..*");

  /**
   * Matches the JAAS username, which is not redacted. It is often "sluice", a word that also occurs
   * in ordinary messages.
   */
  private static final Pattern JAAS_USERNAME = Pattern.compile("\\susername=\"[\\w.-]+\"");

  public KafkaSettings {
    values = Map.copyOf(values);
  }

  public String bootstrapServers() {
    return requireNonNull(values.get(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG));
  }

  /**
   * Returns all settings, overridden by the settings that start with the client's {@code prefix}.
   */
  public Map<String, Object> getClientSettings(String prefix) {
    Map<String, Object> settings = new HashMap<>(values);
    settings.putAll(getPrefixedSettings(prefix));
    return settings;
  }

  /** Returns the settings of the Streams main consumer, which reads the input. */
  public Map<String, Object> getMainConsumerSettings() {
    Map<String, Object> settings = getClientSettings(StreamsConfig.CONSUMER_PREFIX);
    settings.putAll(getPrefixedSettings(StreamsConfig.MAIN_CONSUMER_PREFIX));
    return settings;
  }

  /** Returns the settings that start with {@code prefix}, with the prefix removed. */
  public Map<String, String> getPrefixedSettings(String prefix) {
    return values.entrySet().stream()
        .filter(setting -> setting.getKey().startsWith(prefix))
        .collect(
            Collectors.toMap(
                setting -> setting.getKey().substring(prefix.length()), Map.Entry::getValue));
  }

  /** Whether the user has set {@code name}, with or without its client prefix. */
  public boolean isConfigured(String name) {
    return values.containsKey(name) || values.containsKey(KafkaConfigKeys.stripClientPrefix(name));
  }

  /**
   * Replaces each word of each secret in {@code text}. Words are matched separately because errors
   * from Kafka's JAAS parser quote a single word.
   */
  public String redactSecrets(String text) {
    List<String> secretWords =
        values.entrySet().stream()
            .filter(setting -> KafkaConfigKeys.isSecret(setting.getKey()))
            .map(setting -> JAAS_USERNAME.matcher(setting.getValue()).replaceAll(" "))
            .flatMap(secret -> Arrays.stream(secret.split("[^\\p{L}\\p{N}._$-]+")))
            .filter(word -> word.length() >= MIN_SECRET_LENGTH)
            .filter(word -> !JAAS_KEYWORD.matcher(word).matches())
            .sorted(Comparator.comparingInt(String::length).reversed())
            .toList();
    String redactedText = text;
    for (String word : secretWords) {
      redactedText =
          redactedText.replaceAll(
              "(?i)(?<![\\p{L}\\p{N}._-])" + Pattern.quote(word) + "(?![\\p{L}\\p{N}_-])",
              "[hidden]");
    }
    return redactedText;
  }

  @Override
  public String toString() {
    return new TreeSet<>(values.keySet()).toString();
  }
}
