package dev.sluice.app.deadletter;

import dev.sluice.app.deadletter.RedriveOffsetCommit.DeadLetterFilter;
import dev.sluice.event.Tenant;
import dev.sluice.internal.streams.record.DeadLetterHeaders;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Determines which dead letters of one topic have been redriven, from the offset commits of all
 * filters. Immutable.
 */
final class RedriveOffsets {
  private final String topicId;
  private final Map<DeadLetterFilter, List<RedriveOffsetCommit>> commitsByFilter;

  RedriveOffsets(String topicId, Collection<RedriveOffsetCommit> offsetCommits) {
    this.topicId = topicId;
    commitsByFilter =
        offsetCommits.stream().collect(Collectors.groupingBy(RedriveOffsetCommit::filter));
  }

  static DeadLetterFilter createFilter(@Nullable Tenant tenant, String reason) {
    return new DeadLetterFilter(
        tenant == null ? List.of() : List.of(tenant.toEscapedName()), reason);
  }

  /**
   * Returns the offset below which a redrive with {@code filter} and {@code sizeLimit} has nothing
   * to send.
   */
  long findStartOffset(DeadLetterFilter filter, RecordSizeLimit sizeLimit, int partition) {
    return streamCommitsCoveringFilter(filter)
        .filter(offsetCommit ->
            offsetCommit.sizeLimit() == null
                ? hasUnambiguousTenant(offsetCommit.filter())
                : offsetCommit.sizeLimit().isAtLeast(sizeLimit))
        .mapToLong(offsetCommit -> offsetCommit.getOffset(partition))
        .reduce(0, Math::max);
  }

  /**
   * Returns whether a stored filter identifies exactly one tenant. Format 1 stores the raw header
   * text, which is ambiguous if it contains an escape sequence.
   */
  private static boolean hasUnambiguousTenant(DeadLetterFilter filter) {
    return filter.tenant().stream().noneMatch(tenant -> tenant.contains("\\x"));
  }

  /**
   * Whether an offset commit covers the dead letter.
   *
   * @param content the record that a redrive would send
   */
  boolean wasRedriven(
      DeadLetterHeaders deadLetter,
      DeadLetterHeaders.DeadLetterRecord content,
      int partition,
      long offset) {
    DeadLetterFilter headerFilter =
        new DeadLetterFilter(Stream.ofNullable(deadLetter.tenant()).toList(), deadLetter.reason());
    return streamCommitsCoveringFilter(headerFilter)
            .anyMatch(offsetCommit ->
                offsetCommit.sizeLimit() == null && offset < offsetCommit.getOffset(partition))
        || streamCommitsCoveringFilter(createFilter(content.resolveTenant(), deadLetter.reason()))
            .anyMatch(offsetCommit ->
                offsetCommit.sizeLimit() != null
                    && offset < offsetCommit.getOffset(partition)
                    && offsetCommit.sizeLimit().acceptsRecord(content));
  }

  /**
   * Returns the commit for {@code filter} and {@code sizeLimit}, advanced to at least {@code
   * offsets}.
   */
  RedriveOffsetCommit createOffsetCommit(
      DeadLetterFilter filter, RecordSizeLimit sizeLimit, Map<Integer, Long> offsets) {
    return commitsByFilter.getOrDefault(filter, List.of()).stream()
        .filter(offsetCommit -> sizeLimit.equals(offsetCommit.sizeLimit()))
        .reduce(
            new RedriveOffsetCommit(topicId, filter, sizeLimit, offsets),
            RedriveOffsetCommit::mergeWith);
  }

  private Stream<RedriveOffsetCommit> streamCommitsCoveringFilter(DeadLetterFilter filter) {
    return filter.getSupersetFilters().stream()
        .flatMap(
            enclosingFilter -> commitsByFilter.getOrDefault(enclosingFilter, List.of()).stream());
  }
}
