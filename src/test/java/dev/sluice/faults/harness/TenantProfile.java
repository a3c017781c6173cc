package dev.sluice.faults.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Limit;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.utils.Utils;

/**
 * The tenants of a run and their policies. Tenants are numbered: first one flooding tenant per
 * partition, then one tenant with a low quota that rejects excess, and then the quiet tenants.
 *
 * @param algorithms assigned to the flooding tenants round-robin
 * @param hasSubkeys whether a flooding tenant also has a limit per input partition
 */
public record TenantProfile(List<Algorithm> algorithms, boolean hasSubkeys) {
  public static final int PARTITION_COUNT = 6;
  public static final int FLOOD_COUNT = PARTITION_COUNT;
  public static final int QUOTA_TENANT = FLOOD_COUNT;
  public static final int TENANT_COUNT = QUOTA_TENANT + 1 + 200;

  public static final TenantProfile EVERY_ALGORITHM =
      new TenantProfile(List.of(Algorithm.values()), false);
  public static final TenantProfile WITH_SUBKEYS =
      new TenantProfile(List.of(Algorithm.values()), true);

  /** Releases at an even rate, so that every gap in the output indicates an outage. */
  public static final TenantProfile PACED =
      new TenantProfile(List.of(Algorithm.LEAKY_BUCKET), false);

  private static final List<String> NAMES =
      IntStream.range(0, TENANT_COUNT).mapToObj(TenantProfile::chooseName).toList();

  private static String chooseName(int tenant) {
    return IntStream.range(0, 1000)
        .mapToObj(attempt -> "tenant-" + tenant + "-" + attempt)
        .filter(name ->
            Utils.toPositive(Utils.murmur2(name.getBytes(UTF_8))) % PARTITION_COUNT
                == getOwningPartition(tenant))
        .findFirst()
        .orElseThrow();
  }

  public static String getName(int tenant) {
    return NAMES.get(tenant);
  }

  static int getOwningPartition(int tenant) {
    return tenant % PARTITION_COUNT;
  }

  /**
   * Returns the tenant's limit while flooding tenants are limited to {@code floodRate} per second.
   */
  Limit getLimit(int tenant, int floodRate) {
    if (tenant >= FLOOD_COUNT) {
      return tenant == QUOTA_TENANT
          ? Limit.slidingWindow("50/min")
          : Limit.tokenBucket("100/s", 100);
    }
    String rate = floodRate + "/s";
    return switch (algorithms.get(tenant % algorithms.size())) {
      case TOKEN_BUCKET -> Limit.tokenBucket(rate, floodRate);
      case LEAKY_BUCKET -> Limit.leakyBucket(rate);
      case FIXED_WINDOW -> Limit.fixedWindow(rate);
      case SLIDING_WINDOW -> Limit.slidingWindow(rate);
      case SLIDING_LOG -> Limit.slidingLog(rate);
    };
  }

  /**
   * Returns 90% of {@code floodRate}. A tenant's owning partition receives five sixths of its
   * events, so both the subkey limit and the tenant limit take effect.
   */
  static Limit getSubkeyLimit(int floodRate) {
    return Limit.tokenBucket(floodRate * 9 / 10 + "/s", floodRate * 9L / 10);
  }

  public String formatPolicies(int floodRate) {
    StringBuilder yaml = new StringBuilder("policies:\n");
    for (int tenant = 0; tenant <= QUOTA_TENANT; tenant++) {
      Limit limit = getLimit(tenant, floodRate);
      yaml.append(
          "  - {name: %s, tenants: [%1$s], limits: [{algorithm: %s, rate: %s}%s], excess: %s}\n"
              .formatted(
                  getName(tenant),
                  limit.algorithm(),
                  limit.rate(),
                  hasSubkeys && tenant < FLOOD_COUNT
                      ? ", {rate: %s, per: \"header:%s\"}"
                          .formatted(getSubkeyLimit(floodRate).rate(), LoadEvent.SUBKEY_HEADER)
                      : "",
                  tenant == QUOTA_TENANT ? "reject" : "retry"));
    }
    return yaml + "  - {name: default, limits: [{rate: 100/s}]}\n";
  }
}
