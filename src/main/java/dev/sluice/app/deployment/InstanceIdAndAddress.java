package dev.sluice.app.deployment;

import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.MemberDescription;

/**
 * The id and API address of an instance. Both are encoded in the {@code client.id} of its main
 * consumers, so the consumer group serves as the list of instances, and is stale for at most one
 * session timeout.
 *
 * @param address {@code host:port} of the instance's API, or the empty string if it serves none. An
 *     empty host stands for the client host that the broker reports
 */
public record InstanceIdAndAddress(String id, String address) {
  private static final Pattern CLIENT_ID_PATTERN =
      Pattern.compile(".*#(\\p{XDigit}{8})@((?:[\\w.-]*|\\[[\\p{XDigit}:.]+]):\\d{1,5})?");

  private static final String INPUT_PAUSED_MARKER = "-no-intake";

  public static InstanceIdAndAddress create(String address) {
    return new InstanceIdAndAddress(UUID.randomUUID().toString().substring(0, 8), address);
  }

  /** Returns whether the consumer with {@code clientId} reads the input, which a drain stops. */
  public static boolean consumesInput(String clientId) {
    return !clientId.contains(INPUT_PAUSED_MARKER + "#");
  }

  public String formatClientIdSuffix(boolean consumesInput) {
    return (consumesInput ? "" : INPUT_PAUSED_MARKER) + "#" + id + "@" + address;
  }

  /** Decodes a member's client id. Empty if the member is not a Sluice stream thread. */
  public static Optional<InstanceIdAndAddress> fromGroupMember(MemberDescription member) {
    Matcher matcher = CLIENT_ID_PATTERN.matcher(member.clientId());
    if (!matcher.matches()) {
      return Optional.empty();
    }
    String address = Objects.toString(matcher.group(2), "");
    String observedHost =
        member.host().substring(member.host().indexOf('/') + 1).replaceFirst("%.*", "");
    return Optional.of(
        new InstanceIdAndAddress(
            matcher.group(1),
            address.startsWith(":")
                ? (observedHost.contains(":") ? "[" + observedHost + "]" : observedHost) + address
                : address));
  }
}
