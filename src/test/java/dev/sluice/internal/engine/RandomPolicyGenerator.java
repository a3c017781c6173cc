package dev.sluice.internal.engine;

import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.sluice.limit.Algorithm;
import dev.sluice.limit.Cost;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Generates the random policies, pauses and overrides of a {@link LimiterSimulation}. */
final class RandomPolicyGenerator {
  /** A tenant whose rate is far below its limit, used to check isolation. */
  static final String LOW_RATE_TENANT = "quiet";

  /** A tenant that is exactly at its limit by record timestamps. Its policy drops excess events. */
  static final String COMPLIANT_TENANT = "compliant";

  /**
   * A tenant that always has one token bucket, with a random rate and burst. It detects a bucket
   * that is wrongly refilled by a policy change.
   */
  static final String TOKEN_BUCKET_TENANT = "bucket";

  static final int TOKEN_BUCKET_MAX_RATE = 60;
  static final int TOKEN_BUCKET_MAX_BURST = 200;

  /** A tenant that usually has a per-subkey limit, with one of two subkey sources. */
  static final String SUBKEY_TENANT = "keyed";

  static final List<String> RANDOM_POLICY_TENANTS =
      List.of("a", "b", "c", "d", "e-1", "e-2", "f", SUBKEY_TENANT);

  private final Random random;

  RandomPolicyGenerator(Random random) {
    this.random = random;
  }

  Policies generatePolicies() {
    Limit bucket =
        Limit.tokenBucket(
            (20 + random.nextInt(TOKEN_BUCKET_MAX_RATE - 19)) + "/s",
            1 + random.nextInt(TOKEN_BUCKET_MAX_BURST));
    return Policies.of(
        Policy.named(LOW_RATE_TENANT)
            .tenants(LOW_RATE_TENANT)
            .limits(Limit.tokenBucket("1000/s", 100_000)),
        Policy.named(COMPLIANT_TENANT)
            .tenants(COMPLIANT_TENANT)
            .excess(Excess.DROP)
            .limits(Limit.tokenBucket("25/s", 3)),
        Policy.named(TOKEN_BUCKET_TENANT).tenants(TOKEN_BUCKET_TENANT).limits(bucket),
        generateSubkeyPolicy(),
        generatePolicy(Policy.named("one").tenants("a", "b")),
        generatePolicy(Policy.named("two").tenants(random.nextBoolean() ? "c" : "d", "e-*")),
        generatePolicy(Policy.named("default")));
  }

  /**
   * Returns {@code policies} without blocks or pause-on-dead-letter, so that every backlog can
   * drain.
   */
  Policies removeBlocksAndPauses(Policies policies) {
    return Policies.of(
        policies.all().stream()
            .map(policy ->
                new Policy(
                    policy.name(),
                    policy.tenants(),
                    policy.plans(),
                    policy.blocked() ? List.of(generateLimit()) : policy.limits(),
                    false,
                    policy.waitInPlace(),
                    policy.excess(),
                    policy.maxBacklog(),
                    policy.maxAgeMs(),
                    false,
                    policy.weight(),
                    policy.maxAttempts(),
                    policy.ofSubkey(),
                    policy.shadow()))
            .toList());
  }

  String pickTenant() {
    return pickElement(RANDOM_POLICY_TENANTS);
  }

  Set<String> pickTenants() {
    return RANDOM_POLICY_TENANTS.stream().filter(_ -> random.nextInt(6) == 0).collect(toSet());
  }

  Map<String, Limit> generateOverrides() {
    return pickTenants().stream().sorted().collect(toMap(tenant -> tenant, _ -> generateLimit()));
  }

  private Policy generateSubkeyPolicy() {
    Policy.Builder policy = applyRandomOptions(Policy.named(SUBKEY_TENANT).tenants(SUBKEY_TENANT));
    Limit subkeyLimit = generateLimit().per(random.nextBoolean() ? "2" : "3");
    return switch (random.nextInt(6)) {
      case 0 -> policy.limits(generateLimit());
      case 1 -> policy.limits(subkeyLimit);
      default -> policy.limits(subkeyLimit, generateLimit());
    };
  }

  private Policy.Builder applyRandomOptions(Policy.Builder policy) {
    policy.excess(
        pickElement(List.of(Excess.RETRY, Excess.RETRY, Excess.RETRY, Excess.REJECT, Excess.DROP)));
    policy.waitInPlace(
        pickElement(
            List.of(
                WaitInPlace.NONE,
                WaitInPlace.UNLIMITED,
                WaitInPlace.of(Duration.ofMillis(random.nextInt(2000))),
                WaitInPlace.ofEvents(random.nextInt(50)))));
    if (random.nextInt(5) == 0) {
      policy.maxAge(Duration.ofMillis(1 + random.nextInt(8000)));
    }
    if (random.nextInt(5) == 0) {
      policy.maxBacklog(
          random.nextBoolean()
              ? MaxBacklog.ofEvents(1 + random.nextInt(300))
              : MaxBacklog.ofBytes(50_000));
    }
    if (random.nextInt(8) == 0) {
      policy.pauseOnDeadLetter();
    }
    if (random.nextInt(5) == 0) {
      policy.shadowLimits(generateLimit());
    }
    return policy;
  }

  private Policy generatePolicy(Policy.Builder builder) {
    Policy.Builder policy = applyRandomOptions(builder);
    return switch (random.nextInt(12)) {
      case 0 -> policy.blocked();
      case 1 -> policy.unlimited();
      case 2, 3, 4 -> policy.limits(generateLimit(), generateLimit());
      default -> policy.limits(generateLimit());
    };
  }

  private Limit generateLimit() {
    long periodSeconds = pickElement(List.of(1, 1, 1, 3, 10));
    boolean usesCost = random.nextInt(3) == 0;
    long amount = (10 + random.nextInt(150)) * periodSeconds * (usesCost ? 5 : 1);
    return new Limit(
        pickElement(List.of(Algorithm.values())),
        Rate.of(amount, Duration.ofSeconds(periodSeconds)),
        1 + random.nextInt((int) amount * 2),
        usesCost ? TestEvent.COST : Cost.EVENTS);
  }

  private <T> T pickElement(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
