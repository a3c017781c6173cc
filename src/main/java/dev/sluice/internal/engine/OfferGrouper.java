package dev.sluice.internal.engine;

import dev.sluice.event.Tenant;
import dev.sluice.internal.engine.paging.BacklogPager;
import dev.sluice.internal.engine.spi.ArrivalInfo;
import dev.sluice.internal.event.Event;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Groups the rest of a batch by tenant, once the batch has caused a pinned backlog to be paged out.
 * In their original order, each event could page thousands of subkey queues in and out, and the
 * batch would exceed the transaction timeout at every attempt.
 */
final class OfferGrouper<E extends Event> {
  private record Offer<E>(E event, ArrivalInfo arrival) {}

  private static final long NO_BATCH = Long.MAX_VALUE;

  private final BacklogPager pager;
  private final AdmissionController<E> admission;
  private final Map<Tenant, List<Offer<E>>> offersByTenant = new LinkedHashMap<>();
  private long initialPageOutCount = NO_BATCH;

  OfferGrouper(BacklogPager pager, AdmissionController<E> admission) {
    this.pager = pager;
    this.admission = admission;
  }

  void beginBatch() {
    initialPageOutCount = pager.getPinnedPageOutCount();
  }

  /**
   * Keeps the event for {@link #offerDeferred}, and returns true, if the batch is being grouped.
   */
  boolean tryDefer(Tenant tenant, E event, ArrivalInfo arrival) {
    if (pager.getPinnedPageOutCount() <= initialPageOutCount) {
      return false;
    }
    offersByTenant.computeIfAbsent(tenant, _ -> new ArrayList<>()).add(new Offer<>(event, arrival));
    return true;
  }

  /** Offers each tenant's deferred events in order, and then runs {@code afterTenant}. */
  void offerDeferred(Runnable afterTenant) {
    offersByTenant.forEach((tenant, offers) -> {
      offers.forEach(offer -> admission.offer(tenant, offer.event(), offer.arrival()));
      afterTenant.run();
    });
    offersByTenant.clear();
  }

  void endBatch(Runnable afterTenant) {
    initialPageOutCount = NO_BATCH;
    offerDeferred(afterTenant);
  }
}
