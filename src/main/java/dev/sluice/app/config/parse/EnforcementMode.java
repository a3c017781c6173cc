package dev.sluice.app.config.parse;

import dev.sluice.app.config.NameMatcher;
import org.jspecify.annotations.Nullable;

/**
 * Whether a policy or a limit throttles events, or only counts the events that it would throttle.
 */
enum EnforcementMode {
  ENFORCE,
  SHADOW;

  static @Nullable EnforcementMode of(ConfigSection section) {
    return section.parseSetting("mode", text -> NameMatcher.parseEnum(text, values()));
  }
}
