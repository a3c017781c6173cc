package dev.sluice.app.loss;

import dev.sluice.app.deployment.DeploymentRecordType;
import java.util.Optional;

/**
 * The latest range of lost offsets in one partition or topic, with the cumulative count.
 *
 * @param topicId identifies the loss together with the offset range, so that it is counted once
 * @param toOffset exclusive. For a deleted topic, the range is from 0 to the number of records
 * @param totalCount the number of offsets in this range and in all earlier ones under the same key
 */
public record DataLoss(
    int format,
    String topic,
    String topicId,
    long fromOffset,
    long toOffset,
    long totalCount,
    long timeMs,
    String description) {
  private static final int FORMAT = 1;
  public static final DeploymentRecordType<DataLoss> TYPE =
      DeploymentRecordType.of("loss", FORMAT, DataLoss.class);

  static DataLoss create(
      String topic, String topicId, long fromOffset, long toOffset, String description) {
    return new DataLoss(
        FORMAT,
        topic,
        topicId,
        fromOffset,
        toOffset,
        toOffset - fromOffset,
        System.currentTimeMillis(),
        description);
  }

  /**
   * Returns the {@code stored} loss extended by this loss's offsets, or empty if {@code stored}
   * already includes all of them.
   */
  Optional<DataLoss> mergeInto(DataLoss stored) {
    long overlapCount =
        Math.min(toOffset, stored.toOffset) - Math.max(fromOffset, stored.fromOffset);
    if (!topicId.equals(stored.topicId) || overlapCount < 0) {
      return Optional.of(withRange(fromOffset, toOffset, stored.totalCount + totalCount));
    }
    return overlapCount == totalCount
        ? Optional.empty()
        : Optional.of(
            withRange(
                Math.min(fromOffset, stored.fromOffset),
                Math.max(toOffset, stored.toOffset),
                stored.totalCount + totalCount - overlapCount));
  }

  private DataLoss withRange(long newFromOffset, long newToOffset, long newTotalCount) {
    return new DataLoss(
        format, topic, topicId, newFromOffset, newToOffset, newTotalCount, timeMs, description);
  }
}
