package dev.sluice.app.config;

/**
 * Policies in the form that is published and hashed: YAML with a fixed layout and no comments,
 * variables or anchors. Reformatting the source file therefore does not change this text.
 */
public record CanonicalPolicyYaml(String yaml) {
  /**
   * The maximum size of the canonical YAML. It exceeds the limit for a configuration file, because
   * the canonical layout is less compact than flow-style YAML.
   */
  public static final int MAX_BYTES = 8_000_000;
}
