package dev.sluice.app.cli.format;

import static dev.sluice.app.cli.format.DisplayFormat.formatBytes;
import static dev.sluice.app.cli.format.DisplayFormat.formatCount;
import static dev.sluice.app.cli.format.DisplayFormat.formatDuration;
import static dev.sluice.app.cli.format.DisplayFormat.formatRate;
import static dev.sluice.app.cli.format.DisplayFormat.formatTable;
import static dev.sluice.app.cli.format.DisplayFormat.formatTimestamp;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.sluice.app.api.ApiReply;
import dev.sluice.app.api.TenantView;
import dev.sluice.report.Hold;
import dev.sluice.report.TenantReport;
import dev.sluice.report.TenantReport.Rates;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** Formats the output of {@code sluice tenants list} and {@code sluice tenants show}. */
public final class TenantFormatter {
  private static final List<String> LISTING_COLUMNS =
      List.of(
          "TENANT", "POLICY", "OFFERED", "RELEASED", "WAITING", "OLDEST", "DRAINS IN", "HELD BY");

  /**
   * The text for a {@link Hold} constant that only a later release defines. Such a constant is
   * deserialized as null.
   */
  private static final String UNKNOWN_HOLD = "unknown (see --json)";

  private TenantFormatter() {}

  public static List<String> formatListing(ApiReply.TenantList listing) {
    if (listing.tenants().isEmpty()) {
      return List.of(
          "No matching tenant is active. `sluice tenants show NAME` finds any tenant by its full name.");
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(LISTING_COLUMNS);
    listing.tenants().forEach(view -> rows.add(buildListingRow(view)));
    List<String> lines = new ArrayList<>(formatTable(rows));
    if (listing.more()) {
      lines.add("More tenants match. Raise --limit, or use --search.");
    }
    return List.copyOf(lines);
  }

  private static List<String> buildListingRow(TenantView view) {
    TenantReport tenant = view.report();
    return List.of(
        formatName(tenant.name()),
        tenant.policy() + (view.override() == null ? "" : " (override)"),
        formatOptionalRate(tenant.rates(), Rates::offered),
        formatOptionalRate(tenant.rates(), Rates::released),
        formatCount(tenant.waitingEvents()),
        tenant.waitingEvents() == 0 ? "-" : formatDuration(tenant.oldestAgeMs()),
        tenant.drainMs() == null ? "-" : formatDuration(tenant.drainMs()),
        tenant.heldBy() == Hold.NOTHING ? "-" : Objects.toString(tenant.heldBy(), UNKNOWN_HOLD));
  }

  private static String formatName(String name) {
    return name.isEmpty() ? "\"\"" : name;
  }

  private static String formatOptionalRate(@Nullable Rates rates, ToDoubleFunction<Rates> rate) {
    return rates == null ? "-" : formatRate(rate.applyAsDouble(rates));
  }

  public static List<String> formatDetails(TenantView view) {
    TenantReport tenant = view.report();
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("Tenant", formatName(tenant.name()) + ", in partition " + tenant.partition()));
    rows.add(
        List.of(
            "Policy",
            tenant.policy() + (tenant.plan() == null ? "" : ", on the plan " + tenant.plan())));
    if (view.override() != null) {
      rows.add(
          List.of(
              "Override",
              "%s until %s, by %s"
                  .formatted(
                      view.override().limit().get("rate"),
                      formatTimestamp(view.override().untilMs()),
                      view.override().by())));
    }
    rows.add(List.of("Held by", describeHold(view)));
    tenant.limits().forEach(balance -> rows.add(List.of("Limit", describeBalance(balance))));
    if (tenant.subkeys() != null) {
      tenant.subkeys().limits().forEach(limit -> rows.add(List.of("Limit", limit)));
    }
    rows.add(List.of("Traffic", describeTraffic(tenant.rates())));
    addBacklogRows(tenant, rows);
    if (tenant.shadow() != null) {
      rows.add(List.of("Shadow", describeShadow(tenant.shadow(), tenant.rates())));
    }
    return formatTable(rows);
  }

  private static String describeBalance(TenantReport.Balance balance) {
    return "%s, balance %s of %s%s"
        .formatted(
            balance.limit(),
            formatCount(balance.balance()),
            formatCount(balance.capacity()),
            balance.binds() ? " (binding limit)" : "");
  }

  private static String describeTraffic(@Nullable Rates rates) {
    return "%s offered, %s released, %s refused"
        .formatted(
            formatOptionalRate(rates, Rates::offered),
            formatOptionalRate(rates, Rates::released),
            formatOptionalRate(rates, Rates::refused));
  }

  private static String describeShadow(TenantReport.Shadow shadow, @Nullable Rates rates) {
    return "%s would hold %s, with %s waiting for up to %s"
        .formatted(
            String.join(" and ", shadow.limits()),
            formatOptionalRate(rates, Rates::wouldHold),
            formatCount(shadow.waitingEvents(), "event"),
            formatDuration(shadow.delayMs()));
  }

  private static void addBacklogRows(TenantReport tenant, List<List<String>> rows) {
    long waitingCount = tenant.waitingEvents();
    rows.add(
        List.of(
            "Backlog",
            waitingCount == 0
                ? "none"
                : formatCount(waitingCount, "event") + ", " + formatBytes(tenant.waitingBytes())));
    if (tenant.subkeys() != null && tenant.subkeys().waiting() > 0) {
      rows.add(List.of("Subkeys", describeWaitingSubkeys(tenant.subkeys())));
    }
    if (waitingCount > 0) {
      rows.add(List.of("Oldest", formatDuration(tenant.oldestAgeMs())));
      rows.add(List.of("Drains in", describeDrainTime(tenant)));
    }
  }

  private static String describeWaitingSubkeys(TenantReport.Subkeys subkeys) {
    return formatCount(subkeys.waiting())
        + " with a backlog: "
        + subkeys.largest().stream()
            .map(subkey ->
                formatName(subkey.name()) + " (" + formatCount(subkey.waitingEvents()) + ")")
            .collect(joining(", "));
  }

  private static String describeDrainTime(TenantReport tenant) {
    Long drainMs = tenant.drainMs();
    if (drainMs == null) {
      return "not while it is held";
    }
    String baseEstimate = formatDuration(drainMs) + " if nothing is added";
    Rates rates = tenant.rates();
    if (rates == null || rates.offered() == 0) {
      return baseEstimate;
    }
    double netDrainRate = rates.released() + rates.refused() - rates.offered();
    if (netDrainRate <= 0) {
      return netDrainRate < 0 ? baseEstimate + ", but it is growing" : baseEstimate;
    }
    long drainWithTrafficMs =
        Math.max(drainMs, (long) (1000 * tenant.waitingEvents() / netDrainRate));
    return baseEstimate + ", or " + formatDuration(drainWithTrafficMs) + " with this traffic";
  }

  private static String describeHold(TenantView view) {
    TenantReport tenant = view.report();
    return switch (tenant.heldBy()) {
      case NOTHING -> "nothing";
      case LIMIT -> "its limit";
      case RETRY_TOPIC -> "the retry topic, from which its next event has not been consumed yet";
      case PAUSE ->
          view.pause() == null
              ? "a pause"
              : "a pause, since %s, by %s"
                  .formatted(formatTimestamp(view.pause().sinceMs()), view.pause().by());
      case DEAD_LETTER ->
          "a pause after a dead letter (%s). `sluice tenants resume` ends it"
              .formatted(tenant.pausedAfter());
      case CAP ->
          "the downstream's cap, of which its share is "
              + (tenant.share() == null ? "-" : formatRate(tenant.share()));
      case BREAKER -> "the breaker, until the downstream recovers";
      case SEND_BACK ->
          "a send-back from the downstream, for another "
              + formatDuration(requireNonNullElse(tenant.resumesInMs(), 0L));
      case BLOCKED -> "its policy, which is blocked";
      case PURGE -> "a purge in progress";
      case null -> UNKNOWN_HOLD;
    };
  }
}
