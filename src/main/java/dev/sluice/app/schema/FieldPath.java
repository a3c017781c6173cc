package dev.sluice.app.schema;

import com.fasterxml.jackson.core.JsonPointer;
import java.util.ArrayList;
import java.util.List;

/**
 * The path to a field, parsed from a JSON Pointer. The pointer {@code /} addresses the entire
 * payload.
 */
public final class FieldPath {
  /**
   * A field name or a map key. {@code index} is its value as an array index, or negative if it is
   * not one.
   */
  public record Segment(String name, int index) {}

  private final String pointerText;
  private final List<Segment> segments = new ArrayList<>();

  public FieldPath(JsonPointer pointer) {
    pointerText = pointer.toString();
    for (JsonPointer remainder = pointer;
        !pointerText.equals("/") && !remainder.matches();
        remainder = remainder.tail()) {
      segments.add(new Segment(remainder.getMatchingProperty(), remainder.getMatchingIndex()));
    }
    if (segments.size() > PayloadReader.MAX_DEPTH) {
      throw new IllegalArgumentException(
          "a JSON Pointer may have at most " + PayloadReader.MAX_DEPTH + " segments");
    }
  }

  public List<Segment> getSegments() {
    return segments;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FieldPath path && pointerText.equals(path.pointerText);
  }

  @Override
  public int hashCode() {
    return pointerText.hashCode();
  }

  @Override
  public String toString() {
    return pointerText;
  }
}
