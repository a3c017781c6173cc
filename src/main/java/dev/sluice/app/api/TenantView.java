package dev.sluice.app.api;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.sluice.app.controlplane.ControlsVersion;
import dev.sluice.report.TenantReport;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A tenant in an API reply: the report of its partition, and the operator controls that apply to
 * it.
 *
 * @param pause the operator's pause, if any. A pause after a dead letter is in {@code report}
 */
public record TenantView(
    @JsonUnwrapped TenantReport report,
    ControlsVersion.@Nullable StoredPause pause,
    ControlsVersion.@Nullable StoredOverride override) {
  static final Comparator<TenantView> BY_BACKLOG_SIZE =
      Comparator.comparingLong((TenantView view) -> -view.report.waitingEvents())
          .thenComparingDouble(view -> -view.report.offeredPerSecond())
          .thenComparing(view -> view.report.name());
  static final Comparator<TenantView> BY_OFFERED_RATE =
      Comparator.comparingDouble((TenantView view) -> -view.report.offeredPerSecond())
          .thenComparing(BY_BACKLOG_SIZE);

  static TenantView of(TenantReport report, ControlsVersion controls) {
    return new TenantView(
        report,
        controls.pauses().get(report.name()),
        controls.findActiveOverride(report.name(), System.currentTimeMillis()).orElse(null));
  }

  boolean isPaused() {
    return pause != null || report.pausedAfter() != null;
  }
}
