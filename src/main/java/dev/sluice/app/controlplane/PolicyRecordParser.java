package dev.sluice.app.controlplane;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import dev.sluice.app.kafka.TopicRecordClient;
import dev.sluice.app.kafka.VersionedJsonCodec;
import dev.sluice.event.Tenant;
import dev.sluice.internal.event.NewerFormatException;
import dev.sluice.policy.Controls;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Parses the untrusted records of the policies topic. Each method returns a document whose values
 * are in range, or throws {@link IllegalArgumentException} or {@link NewerFormatException}.
 *
 * <p>An out-of-range value is normalized where possible, because earlier releases copied such
 * values into subsequent versions, which must remain readable.
 */
public final class PolicyRecordParser {
  /** The key prefix of the redrive offsets, which share the topic with policies and controls. */
  public static final String REDRIVE_KEY_PREFIX = "redrive/";

  static final String UNRECOGNIZED_RECORD_REASON = "Sluice did not write it";

  /**
   * The maximum id of a command is this value plus its document's version. Each version adds at
   * most one command, so a valid next id always exists.
   */
  static final long COMMAND_ID_BASE = 1L << 61;

  private static final int MAX_KEY_BYTES = 200;
  private static final int MAX_TEXT_LENGTH = 2000;
  private static final long MAX_TIME_MS = Instant.parse("9999-12-31T00:00:00Z").toEpochMilli();

  /**
   * The maximum number of JSON tokens in a record, which bounds the heap use of its tree. It is
   * three times the token count of the largest controls document.
   */
  private static final int MAX_TOKENS = 300_000;

  private static final JsonFactory BOUNDED_JSON =
      JsonFactory.builder()
          .streamReadConstraints(StreamReadConstraints.builder().maxTokenCount(MAX_TOKENS).build())
          .build();

  private PolicyRecordParser() {}

  /**
   * Returns the key as text, or an empty string if it is null or too long to be a key of Sluice.
   */
  public static String parseKey(byte @Nullable [] key) {
    return key == null || key.length > MAX_KEY_BYTES ? "" : new String(key, UTF_8);
  }

  static PolicyVersion parsePolicies(byte[] value) {
    PolicyVersion document = decodeJson(value, PolicyVersion.class, PolicyVersion.CURRENT_FORMAT);
    return new PolicyVersion(
        document.format(),
        document.version(),
        clampTime(document.timeMs()),
        truncateText(document.by()),
        truncateText(document.note()),
        truncateText(document.fileDigest()),
        document.locked(),
        document.yaml());
  }

  /** Calls {@code onIgnoredCommand} once, with the first reason, if any command is dropped. */
  static ControlsVersion parseControls(byte[] value, Consumer<String> onIgnoredCommand) {
    return normalizeControls(
        decodeJson(value, ControlsVersion.class, ControlsVersion.CURRENT_FORMAT), onIgnoredCommand);
  }

  static LocalPolicySnapshot parseLocalSnapshot(byte[] value) {
    LocalPolicySnapshot document =
        decodeJson(value, LocalPolicySnapshot.class, LocalPolicySnapshot.CURRENT_FORMAT);
    return new LocalPolicySnapshot(
        document.format(),
        document.stateId(),
        document.fileDigest(),
        document.policies(),
        normalizeControls(document.controls(), _ -> {}));
  }

  private static ControlsVersion normalizeControls(
      ControlsVersion document, Consumer<String> onIgnoredCommand) {
    Map<String, ControlsVersion.StoredPause> pauses = new HashMap<>();
    document
        .pauses()
        .forEach((tenant, pause) ->
            pauses.put(
                normalizeTenant(tenant),
                new ControlsVersion.StoredPause(
                    truncateText(pause.by()), clampTime(pause.sinceMs()))));
    Map<String, ControlsVersion.StoredOverride> overrides = new HashMap<>();
    document
        .overrides()
        .forEach((tenant, override) ->
            overrides.put(
                normalizeTenant(tenant),
                new ControlsVersion.StoredOverride(
                    truncateText(override.by()), clampTime(override.untilMs()), override.limit())));
    return new ControlsVersion(
        document.format(),
        document.version(),
        truncateText(document.by()),
        truncateText(document.change()),
        pauses,
        overrides,
        normalizeCommands(document, onIgnoredCommand));
  }

  private static List<ControlsVersion.StoredCommand> normalizeCommands(
      ControlsVersion document, Consumer<String> onIgnoredCommand) {
    List<ControlsVersion.StoredCommand> commands = new ArrayList<>();
    String firstReason = null;
    for (ControlsVersion.StoredCommand command : document.commands()) {
      String reason = null;
      if (command.id() > COMMAND_ID_BASE && command.id() - COMMAND_ID_BASE > document.version()) {
        reason = "command id %d is out of range".formatted(command.id());
        // Drops the earlier commands, because a partition that has executed this id cannot tell
        // whether it also executed them.
        commands.clear();
      } else if (command.all() && command.action() != Controls.Action.RESUME) {
        reason = "command %d is a %s of every tenant".formatted(command.id(), command.action());
      } else {
        String tenant = command.all() ? "" : normalizeTenant(command.tenant());
        commands.add(
            new ControlsVersion.StoredCommand(
                command.id(), command.action(), command.all(), tenant));
      }
      firstReason = firstReason == null ? reason : firstReason;
    }
    if (firstReason != null) {
      onIgnoredCommand.accept(firstReason);
    }
    return commands;
  }

  /**
   * Returns the tenant's canonical escaped name. A pause that was stored with a different escape
   * sequence could not be resumed by name.
   */
  private static String normalizeTenant(String escapedName) {
    return Tenant.parseEscapedName(escapedName).toEscapedName();
  }

  private static long clampTime(long timeMs) {
    return Math.clamp(timeMs, 0, MAX_TIME_MS);
  }

  private static String truncateText(String text) {
    return text.substring(0, Math.min(text.length(), MAX_TEXT_LENGTH));
  }

  /** Decodes a stored JSON document, with bounds on its size and its token count. */
  public static <T> T decodeJson(byte[] value, Class<T> type, int newestFormat) {
    if (value.length > TopicRecordClient.MAX_WRITE_BYTES) {
      throw new IllegalArgumentException(
          "its value has %d bytes, above the maximum of %d"
              .formatted(value.length, TopicRecordClient.MAX_WRITE_BYTES));
    }
    try (JsonParser parser = BOUNDED_JSON.createParser(value)) {
      parser.nextToken();
      parser.skipChildren();
    } catch (IOException _) {
      // Jackson's message would quote the record, which may contain another producer's data.
      throw new IllegalArgumentException(UNRECOGNIZED_RECORD_REASON);
    }
    return new VersionedJsonCodec("format", newestFormat).decode(value, type, "it");
  }
}
