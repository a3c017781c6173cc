package dev.sluice.app.config.yaml;

import dev.sluice.app.config.NameMatcher;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A node of the configuration tree with its source location. Scalars hold unconverted text. */
public sealed interface ConfigNode {
  SourceLocation location();

  /** A single value. {@code text} is null for a YAML null or an omitted value. */
  record Scalar(SourceLocation location, @Nullable String text) implements ConfigNode {}

  record Sequence(SourceLocation location, List<ConfigNode> items) implements ConfigNode {}

  /** A mapping. {@code entries} is mutable, so that variables and flags can override the file. */
  record Mapping(SourceLocation location, List<Entry> entries) implements ConfigNode {
    public static Mapping empty(SourceLocation location) {
      return new Mapping(location, new ArrayList<>());
    }

    /** Returns the value of the key that normalizes to the kebab-case {@code name}, or null. */
    public @Nullable ConfigNode getValueByKey(String name) {
      return entries.stream()
          .filter(entry -> entry.hasKey(name))
          .findFirst()
          .map(Entry::value)
          .orElse(null);
    }

    public void setValueByKey(String name, ConfigNode value) {
      entries.removeIf(entry -> entry.hasKey(name));
      entries.add(new Entry(value.location(), name, value));
    }
  }

  record Entry(SourceLocation location, String key, ConfigNode value) {
    boolean hasKey(String name) {
      return NameMatcher.normalizeName(key).equals(name);
    }
  }

  /** Returns the items of a sequence. Any other node is returned as a single item. */
  default List<ConfigNode> asList() {
    return this instanceof Sequence sequence ? sequence.items() : List.of(this);
  }

  default boolean hasNoValue() {
    return this instanceof Scalar scalar && scalar.text() == null;
  }
}
