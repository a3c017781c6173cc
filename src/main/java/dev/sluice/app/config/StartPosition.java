package dev.sluice.app.config;

import dev.sluice.internal.text.EnumNames;
import java.util.stream.Stream;

/** The input offsets at which a deployment begins on its first start. */
public sealed interface StartPosition {
  /** The earliest or the latest offset of each partition. */
  enum EarliestOrLatest implements StartPosition {
    EARLIEST,
    LATEST;

    @Override
    public String toString() {
      return EnumNames.toKebabCase(this);
    }
  }

  /** The offsets that a consumer group has committed. */
  record GroupOffsets(String group) implements StartPosition {
    @Override
    public String toString() {
      return "group:" + group;
    }
  }

  /**
   * Parses {@code start-from}. {@code deploymentName} is Sluice's own consumer group, which is
   * rejected.
   */
  static StartPosition parse(String text, String deploymentName) {
    String[] parts = text.split(":", 2);
    String kind = NameMatcher.normalizeName(parts[0]);
    String group = parts.length == 2 ? parts[1].strip() : "";
    if (kind.equals("group") && !group.isEmpty()) {
      if (group.equals(deploymentName)) {
        throw new IllegalArgumentException(
            "\""
                + group
                + "\" is Sluice's own consumer group. Specify the group that previously read the input");
      }
      return new GroupOffsets(group);
    }
    return Stream.of(EarliestOrLatest.values())
        .filter(boundary -> parts.length == 1 && kind.equals(boundary.toString()))
        .findAny()
        .orElseThrow(() ->
            new IllegalArgumentException(
                "\"" + text + "\" should be earliest, latest or group:NAME"));
  }
}
