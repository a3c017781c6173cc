package dev.sluice.app.deployment;

import java.util.UUID;

/**
 * A random id in the deployment topic that identifies a generation of local state. An instance
 * discards state that was built under another id, so a new id also invalidates the state of
 * instances that are stopped.
 */
public record LocalStateEpoch(int format, String id) {
  private static final int FORMAT = 1;
  public static final DeploymentRecordType<LocalStateEpoch> TYPE =
      DeploymentRecordType.of("state-epoch", FORMAT, LocalStateEpoch.class);

  /**
   * Returns the current state epoch, or the empty string if local state has never been invalidated.
   */
  public static String getCachedId(DeploymentStore store) {
    return store.getCachedValue(TYPE).map(LocalStateEpoch::id).orElse("");
  }

  public static void invalidateLocalState(DeploymentStore store) {
    store.writeValue(TYPE, new LocalStateEpoch(FORMAT, UUID.randomUUID().toString()));
  }
}
