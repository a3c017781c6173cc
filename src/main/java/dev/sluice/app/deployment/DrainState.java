package dev.sluice.app.deployment;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The progress of a drain, stored under the key {@code intake} of the deployment topic.
 *
 * @param stopped whether a drain has stopped the consumption of the input topics
 * @param handedTo the consumer groups to which the input offsets are handed over
 */
public record DrainState(int format, boolean stopped, List<String> handedTo) {
  private static final int FORMAT = 1;
  public static final DrainState NOT_DRAINING = new DrainState(FORMAT, false, List.of());
  public static final DeploymentRecordType<DrainState> TYPE =
      DeploymentRecordType.of("intake", FORMAT, DrainState.class);

  public DrainState withStoppedInput(List<String> handoverGroupIds) {
    return new DrainState(
        FORMAT,
        true,
        Stream.concat(handedTo.stream(), handoverGroupIds.stream()).distinct().toList());
  }

  /** Returns a notice for the operator if a drain has stopped input consumption. */
  public Optional<String> describeStoppedInput() {
    String handoverClause =
        handedTo.isEmpty() ? "" : ", and handed over to " + String.join(", ", handedTo);
    return stopped
        ? Optional.of(
            "The input is not read: it was stopped by `sluice drain`"
                + handoverClause
                + ". To resume, run `sluice drain --cancel`")
        : Optional.empty();
  }
}
