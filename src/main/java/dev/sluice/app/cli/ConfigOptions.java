package dev.sluice.app.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.parse.ConfigurationLoader;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that locate a command's configuration, in addition to its {@link SettingFlag}s. */
final class ConfigOptions {
  @Spec(Spec.Target.MIXEE)
  private @Nullable CommandSpec spec;

  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      defaultValue = "${env:SLUICE_CONFIG}",
      description = "A YAML configuration.")
  private @Nullable Path file;

  @Option(
      names = {"-X", "--kafka"},
      paramLabel = "NAME=VALUE",
      description = "Any Kafka client or Streams setting. May be repeated.")
  private Map<String, String> kafkaFlags = new LinkedHashMap<>();

  @Nullable Path getFile() {
    return file;
  }

  Map<String, String> getKafkaFlags() {
    return kafkaFlags;
  }

  ConfigurationLoader createLoader() {
    return new ConfigurationLoader(
        System.getenv(), SettingFlag.collectValues(requireNonNull(spec)), kafkaFlags);
  }
}
