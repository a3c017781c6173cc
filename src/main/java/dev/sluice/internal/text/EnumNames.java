package dev.sluice.internal.text;

import java.util.Locale;

/** Formats enum constants as they appear in configuration, headers, metrics and HTTP replies. */
public final class EnumNames {
  private EnumNames() {}

  /** Returns the name in kebab case, such as {@code over-limit} for {@code OVER_LIMIT}. */
  public static String toKebabCase(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
