package dev.sluice.app.demo;

import dev.sluice.event.Tenant;
import dev.sluice.policy.Policies;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Prints the per-tenant table. On a terminal each table overwrites the previous one; otherwise
 * tables are appended at a longer interval.
 */
final class DemoTableRenderer {
  private static final String ROW_FORMAT = "%-8s %-19s %8s %9s %8s %10s %10s";

  private final PrintWriter out;
  private final Policies policies;
  private final boolean onTerminal;
  private int drawnLineCount;

  DemoTableRenderer(PrintWriter out, Policies policies, boolean onTerminal) {
    this.out = out;
    this.policies = policies;
    this.onTerminal = onTerminal;
  }

  Duration getRefreshInterval() {
    return Duration.ofMillis(onTerminal ? 250 : 2000);
  }

  void drawTable(
      String title, Map<String, TenantCounters> countersByTenant, String... footerLines) {
    List<String> lines = new ArrayList<>(List.of("", title));
    lines.add(
        ROW_FORMAT.formatted(
            "tenant", "limit", "offered", "released", "waiting", "via retry", "max delay"));
    countersByTenant.forEach((tenant, counters) ->
        lines.add(
            ROW_FORMAT.formatted(
                tenant,
                policies.findMatch(Tenant.of(tenant)).policy().limits().getFirst(),
                counters.offeredCount,
                counters.releasedCount,
                counters.getWaitingCount(),
                counters.retriedCount,
                String.format(Locale.ROOT, "%.1f s", counters.maxDelayMs / 1000.0))));
    lines.addAll(List.of(footerLines));
    if (onTerminal && drawnLineCount > 0) {
      // ANSI: move the cursor to the first line of the previous table, and erase to the end of the
      // screen.
      out.print("\033[" + drawnLineCount + "F\033[J");
    }
    lines.forEach(out::println);
    out.flush();
    drawnLineCount = lines.size();
  }
}
