package dev.sluice.app.cli;

import dev.sluice.internal.text.EnumNames;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * The options that override configuration settings, in the order of {@code --help}. An option's
 * name is the constant's name in kebab case, and its value reaches the configuration loader
 * unparsed.
 */
enum SettingFlag {
  BOOTSTRAP_SERVER("HOST:PORT", "Kafka's address. Default: localhost:9092."),
  INPUT("TOPIC", "The topic to limit, or a comma-separated list."),
  OUTPUT("TOPIC", "Default: {input}-allowed."),
  RETRY("TOPIC", "Default: <input>-retry."),
  DEAD_LETTER("TOPIC", "Default: <input>-dlt."),
  NAME("NAME", "The deployment's name. Default: <input>-sluice."),
  TENANT(
      "SOURCE",
      "key (the default), header:NAME, all, or a field: json:/pointer, avro:/pointer or protobuf:/pointer, with key- before it for the key."),
  PLAN("SOURCE", "The source of an event's plan, for policies that list plans."),
  SCHEMA_REGISTRY(
      "URL",
      "The registry for avro: and protobuf: fields. Its credentials are read from SLUICE_SCHEMA_REGISTRY_LOGIN."),
  START_FROM(
      "WHERE",
      "The start position of a new deployment: earliest (the default), latest or group:NAME."),
  RATE("RATE", "Each tenant's rate, such as 100/s or 10MiB/s."),
  ALGORITHM(
      "NAME",
      "token-bucket (the default), leaky-bucket, fixed-window, sliding-window or sliding-log."),
  BURST("AMOUNT", "A token bucket's capacity. Default: the rate's amount."),
  COST("SOURCE", "events, bytes, header:NAME, or a field as for --tenant."),
  DEFAULT_COST("AMOUNT", "The cost of an event that has none."),
  PER("SOURCE", "Apply the rate to each subkey of a tenant, such as header:endpoint."),
  WAIT_IN_PLACE("WAIT", "A duration, an event count or unlimited. An event beyond it is excess."),
  EXCESS("ACTION", "retry (the default), reject or drop."),
  MAX_BACKLOG("AMOUNT", "The maximum backlog of a tenant, in events or bytes."),
  MAX_AGE("TIME", "Dead-letter an event that has waited this long."),
  MAX_ATTEMPTS(
      "COUNT",
      "Dead-letter an event that is sent back after this many delivery attempts. Default: 10."),
  DOWNSTREAM_RATE("RATE", "One cap for all tenants together."),
  DOWNSTREAM_BURST("AMOUNT", "The cap's capacity. Default: its rate's amount."),
  MODE("MODE", "enforce (the default), or shadow to pass everything and only count."),
  ON_DEAD_LETTER("ACTION", "continue (the default), or pause the tenant."),
  POLICIES_FROM("SOURCE", "topic (the default), or file to turn live edits off."),
  TIMESTAMP("WHICH", "keep (the default) or release."),
  STATE_DIR("DIR", "Default: ./sluice-state."),
  HTTP(
      "HOST:PORT",
      "The listen address of the console, API, metrics and health checks, or off. Default: 127.0.0.1:8080."),
  HTTP_ADVERTISE(
      "HOST:PORT",
      "The address at which other instances reach this one, if it differs from --http.");

  private final String paramLabel;
  private final String description;

  SettingFlag(String paramLabel, String description) {
    this.paramLabel = paramLabel;
    this.description = description;
  }

  /** Returns the name that the configuration loader expects, such as {@code max-age}. */
  String getSettingName() {
    return EnumNames.toKebabCase(this);
  }

  static void addOptions(CommandSpec command, Set<SettingFlag> flags) {
    flags.stream()
        .sorted()
        .forEach(flag ->
            command.addOption(
                OptionSpec.builder("--" + flag.getSettingName())
                    .paramLabel(flag.paramLabel)
                    .type(String.class)
                    .description(flag.description)
                    .build()));
  }

  /** Returns the values of the flags that were specified, by setting name. */
  static Map<String, String> collectValues(CommandSpec command) {
    Map<String, String> valuesByName = new LinkedHashMap<>();
    for (SettingFlag flag : values()) {
      OptionSpec option = command.findOption("--" + flag.getSettingName());
      String value = option == null ? null : option.getValue();
      if (value != null) {
        valuesByName.put(flag.getSettingName(), value);
      }
    }
    return valuesByName;
  }
}
