package dev.sluice.internal.engine.storage;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.event.Tenant;
import dev.sluice.internal.event.Event;
import java.util.Arrays;
import java.util.Comparator;

/**
 * Identifies a subdivision of a tenant, such as an endpoint or a user, to which limits with a
 * {@code per} apply.
 *
 * @param source the value of {@code per}
 * @param name the bytes that {@code source} extracts from an event. The type supplies escaping and
 *     comparison; the name is not a tenant
 */
public record SubkeyId(Tenant tenant, String source, Tenant name) implements Comparable<SubkeyId> {
  private static final Comparator<SubkeyId> ORDER =
      Comparator.comparing(SubkeyId::name)
          .thenComparing(SubkeyId::tenant)
          .thenComparing(SubkeyId::source);

  /**
   * Extracts the event's subkey. Events without one share the empty name. A name is truncated to
   * {@link Tenant#MAX_BYTES}, which can only make the limit stricter.
   */
  public static SubkeyId of(Tenant tenant, String source, Event event) {
    byte[] name = requireNonNullElse(event.readSubkey(source), new byte[0]);
    return new SubkeyId(
        tenant,
        source,
        Tenant.of(name.length > Tenant.MAX_BYTES ? Arrays.copyOf(name, Tenant.MAX_BYTES) : name));
  }

  // Comparable keys keep HashMap lookups logarithmic under deliberate hash collisions.
  @Override
  public int compareTo(SubkeyId other) {
    return ORDER.compare(this, other);
  }
}
