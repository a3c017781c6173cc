package dev.sluice.internal.engine.spi;

import dev.sluice.event.Tenant;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Policy;
import org.jspecify.annotations.Nullable;

/**
 * The information for the headers of a dead letter. A component that does not apply is null.
 *
 * @param limit the limit that held or rejected the event
 * @param retryAfterMs the estimated wait, or {@link #NO_RETRY} if waiting would not help
 */
public record ThrottleDetails(
    @Nullable Tenant tenant, @Nullable Policy policy, @Nullable Limit limit, long retryAfterMs) {
  public static final long NO_RETRY = -1;
}
