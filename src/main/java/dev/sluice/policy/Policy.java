package dev.sluice.policy;

import static java.util.Objects.requireNonNull;

import dev.sluice.internal.validation.ArgumentConstraint;
import dev.sluice.internal.validation.ConstraintViolationException;
import dev.sluice.limit.Limit;
import dev.sluice.limit.Rate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The limits and options of a group of tenants. Each tenant has its own balances. Build a policy
 * with {@link #named}.
 *
 * @param name the policy's unique name, which appears in headers and metrics
 * @param tenants tenant names, and patterns in which {@code *} matches any bytes. In both, {@code
 *     \xNN} is one byte. Empty for the default policy
 * @param plans the plans whose tenants have this policy
 * @param limits the enforced limits on an entire tenant. An event must fit all of them
 * @param blocked whether all new events are dead-lettered
 * @param waitInPlace how much an over-limit event may wait before it is excess
 * @param excess the action for an excess event
 * @param maxBacklog the maximum backlog of each tenant
 * @param maxAgeMs the age at which a waiting event expires, or {@code Long.MAX_VALUE} for none
 * @param pausesOnDeadLetter whether a dead letter pauses its tenant
 * @param weight a tenant's relative share of the downstream cap
 * @param maxAttempts the maximum deliveries of a sent-back event, or 0 for the limiter's default
 * @param ofSubkey the policy of each subkey, which holds the limits that have a {@code per}, or
 *     null if there are none
 * @param shadow the policy that is evaluated and counted but not enforced, or null
 */
public record Policy(
    String name,
    List<String> tenants,
    List<String> plans,
    List<Limit> limits,
    boolean blocked,
    WaitInPlace waitInPlace,
    Excess excess,
    MaxBacklog maxBacklog,
    long maxAgeMs,
    boolean pausesOnDeadLetter,
    double weight,
    int maxAttempts,
    @Nullable Policy ofSubkey,
    @Nullable Policy shadow) {
  /** The maximum number of limits in a policy. */
  public static final int MAX_LIMITS = 16;

  /** The maximum number of limits after an override, which adds a limit if it replaces none. */
  public static final int MAX_LIMITS_WITH_OVERRIDE = MAX_LIMITS + 1;

  /** The maximum length of a plan name. An event with a longer name has no plan. */
  public static final int MAX_PLAN_LENGTH = 200;

  /** The default maximum number of deliveries of a sent-back event. */
  public static final int DEFAULT_MAX_ATTEMPTS = 10;

  private static final int MAX_NAME_LENGTH = 200;
  private static final double MIN_WEIGHT = 0.01;
  private static final double MAX_WEIGHT = 10_000;

  /** Validates the components, and copies the lists. */
  public Policy {
    tenants = List.copyOf(tenants);
    plans = List.copyOf(plans);
    limits = List.copyOf(limits);
    name = validateName(name);
    validateLimitCount(limits, MAX_LIMITS_WITH_OVERRIDE);
    if (blocked && !limits.isEmpty()) {
      throw new IllegalArgumentException("a blocked policy must have no limits, but has " + limits);
    }
    maxAgeMs = validateMaxAge(maxAgeMs);
    weight = validateWeight(weight);
  }

  static void validateLimitCount(List<Limit> limits, int maxCount) {
    if (limits.size() > maxCount) {
      throw new IllegalArgumentException(
          "a policy must have at most %d limits, but has %d".formatted(MAX_LIMITS, limits.size()));
    }
  }

  /**
   * Returns {@code name} if it is valid.
   *
   * @throws IllegalArgumentException if it is blank or longer than 200 characters
   */
  public static String validateName(String name) {
    if (name.isBlank() || name.length() > MAX_NAME_LENGTH) {
      throw new IllegalArgumentException(
          "a policy name must not be blank or longer than %d characters, but its length is %d"
              .formatted(MAX_NAME_LENGTH, name.length()));
    }
    return name;
  }

  private static long validateMaxAge(long millis) {
    if (millis < 1) {
      throw new ConstraintViolationException(
          ArgumentConstraint.MAX_AGE_POSITIVE,
          "the maximum age must be at least 1ms, but is %dms".formatted(millis));
    }
    return millis;
  }

  private static double validateWeight(double weight) {
    if (!(weight >= MIN_WEIGHT && weight <= MAX_WEIGHT)) {
      throw new IllegalArgumentException("weight must be between 0.01 and 10000, but is " + weight);
    }
    return weight;
  }

  /**
   * Returns {@code count} if it is a valid maximum number of deliveries.
   *
   * @throws IllegalArgumentException unless it is between 1 and 10^9
   */
  public static int validateMaxAttempts(long count) {
    if (count < 1 || count > 1_000_000_000) {
      throw new IllegalArgumentException(
          "the maximum number of attempts includes the first delivery and must be between 1 and 1000000000, but is "
              + count);
    }
    return (int) count;
  }

  /** Starts building a policy with this name. */
  public static Builder named(String name) {
    return new Builder(name);
  }

  /**
   * Returns whether this policy lists no tenants or plans, and so applies to all unlisted tenants.
   */
  public boolean isDefault() {
    return tenants.isEmpty() && plans.isEmpty();
  }

  /** Returns whether any limit is enforced on the tenant or its subkeys. */
  public boolean isLimited() {
    return !limits.isEmpty() || getQueueSubkeySource() != null;
  }

  /** Returns all limits, including subkey limits and shadow limits. */
  public Stream<Limit> streamAllLimits() {
    return Stream.concat(
        limits.stream(),
        Stream.of(ofSubkey, shadow).filter(Objects::nonNull).flatMap(Policy::streamAllLimits));
  }

  /** Returns the subkey source of the limits that have a {@code per}, or null if none has. */
  public @Nullable String getSubkeySource() {
    if (ofSubkey == null) {
      return null;
    }
    Policy sourcePolicy = ofSubkey.limits.isEmpty() ? requireNonNull(ofSubkey.shadow) : ofSubkey;
    return sourcePolicy.limits.getFirst().per();
  }

  /**
   * Returns the subkey source if a subkey limit is enforced, which gives each subkey its own queue.
   * Otherwise returns null.
   */
  public @Nullable String getQueueSubkeySource() {
    return ofSubkey == null || ofSubkey.limits.isEmpty() ? null : getSubkeySource();
  }

  /**
   * Returns the policy of a subkey from {@code source}. It has no limits unless {@code source} is
   * this policy's subkey source.
   */
  public Policy getSubkeyPolicy(String source) {
    return ofSubkey != null && source.equals(getSubkeySource())
        ? ofSubkey
        : withLimits(List.of(), false, null, null);
  }

  private Policy withLimits(
      List<Limit> newLimits,
      boolean isBlocked,
      @Nullable Policy newSubkeyPolicy,
      @Nullable Policy newShadow) {
    return new Policy(
        name,
        tenants,
        plans,
        newLimits,
        isBlocked,
        waitInPlace,
        excess,
        maxBacklog,
        maxAgeMs,
        pausesOnDeadLetter,
        weight,
        maxAttempts,
        newSubkeyPolicy,
        newShadow);
  }

  /**
   * Returns the limit that passes {@code filter} and whose period is nearest, by ratio, to that of
   * {@code rate}.
   */
  public Optional<Limit> findLimitByNearestPeriod(Rate rate, Predicate<Limit> filter) {
    return limits.stream()
        .filter(filter)
        .min(
            Comparator.comparingDouble(
                limit -> Math.abs(Math.log((double) limit.rate().periodMs() / rate.periodMs()))));
  }

  /**
   * Returns a copy in which {@code override} replaces the limit with the same cost sources and the
   * nearest period, or is added if there is none. The other limits remain, so a higher rate does
   * not remove a daily quota. The copy is not blocked.
   */
  public Policy withOverride(Limit override) {
    List<Limit> newLimits = new ArrayList<>(limits);
    Optional<Limit> replacedLimit =
        findLimitByNearestPeriod(
            override.rate(), limit -> limit.cost().sources().equals(override.cost().sources()));
    if (replacedLimit.isPresent()) {
      newLimits.set(newLimits.indexOf(replacedLimit.get()), override);
    } else {
      newLimits.add(override);
    }
    return withLimits(newLimits, false, ofSubkey, shadow);
  }

  /**
   * Returns a copy with {@code mapper} applied to every limit, subkey and shadow limits included.
   */
  public Policy mapLimits(UnaryOperator<Limit> mapper) {
    return withLimits(
        limits.stream().map(mapper).toList(),
        blocked,
        ofSubkey == null ? null : ofSubkey.mapLimits(mapper),
        shadow == null ? null : shadow.mapLimits(mapper));
  }

  /**
   * Collects a policy's options. {@link #limits}, {@link #unlimited} or {@link #blocked} returns
   * the policy.
   */
  public static final class Builder {
    private final String name;
    private List<String> tenants = List.of();
    private List<String> plans = List.of();
    private List<Limit> shadowLimits = List.of();
    private boolean isShadowMode;
    private boolean pausesOnDeadLetter;
    private @Nullable WaitInPlace waitInPlace;
    private Excess excess = Excess.RETRY;
    private MaxBacklog maxBacklog = MaxBacklog.NONE;
    private long maxAgeMs = Long.MAX_VALUE;
    private double weight = 1;
    private int maxAttempts;

    private Builder(String name) {
      this.name = name;
    }

    /**
     * Sets the tenant names and {@code *} patterns. A policy with no tenants or plans is the
     * default.
     */
    public Builder tenants(String... namesAndPatterns) {
      if (namesAndPatterns.length == 0) {
        throw new IllegalArgumentException(
            "the list of tenants is empty. Leave it out to make this the default policy");
      }
      tenants = List.of(namesAndPatterns);
      return this;
    }

    /** Applies the policy to the tenants on these plans, unless another policy lists the tenant. */
    public Builder plans(String... names) {
      if (names.length == 0) {
        throw new IllegalArgumentException("the list of plans is empty. Name one, or leave it out");
      }
      plans = List.of(names);
      return this;
    }

    /** Enables shadow mode: every event passes, and the policy's decisions are only counted. */
    public Builder shadow() {
      isShadowMode = true;
      return this;
    }

    /**
     * Sets limits that are evaluated and counted alongside the enforced limits, but hold no event.
     */
    public Builder shadowLimits(Limit... limits) {
      shadowLimits = List.of(limits);
      return this;
    }

    /** Pauses a tenant after any dead letter, until a {@link Controls.Action#RESUME}. */
    public Builder pauseOnDeadLetter() {
      pausesOnDeadLetter = true;
      return this;
    }

    /**
     * Sets how much an over-limit event may wait before it is excess. The default is one second
     * with {@link Excess#RETRY}, and otherwise {@link WaitInPlace#NONE}.
     */
    public Builder waitInPlace(WaitInPlace wait) {
      waitInPlace = wait;
      return this;
    }

    /** Sets the action for excess events. The default is {@link Excess#RETRY}. */
    public Builder excess(Excess action) {
      excess = action;
      return this;
    }

    /** Sets the maximum backlog of each tenant. The default is {@link MaxBacklog#NONE}. */
    public Builder maxBacklog(MaxBacklog bound) {
      maxBacklog = bound;
      return this;
    }

    /** Sets the age at which a waiting event is dead-lettered. By default, events do not expire. */
    public Builder maxAge(Duration age) {
      maxAgeMs = validateMaxAge(age.toMillis());
      return this;
    }

    /**
     * Sets each tenant's relative share of the downstream cap, from 0.01 to 10000. The default is
     * 1.
     */
    public Builder weight(double relativeWeight) {
      weight = validateWeight(relativeWeight);
      return this;
    }

    /** Sets the number of deliveries after which a sent-back event is dead-lettered. */
    public Builder maxAttempts(long count) {
      maxAttempts = validateMaxAttempts(count);
      return this;
    }

    /**
     * Returns a policy whose events must fit all of {@code limits}.
     *
     * @throws IllegalArgumentException if there are no limits or too many, or if they use different
     *     subkey sources
     */
    public Policy limits(Limit... limits) {
      if (limits.length == 0) {
        throw new ConstraintViolationException(
            ArgumentConstraint.LIMITS_NOT_EMPTY, "the list of limits is empty");
      }
      return build(List.of(limits), false);
    }

    /** Returns a policy with no enforced limits, as for an allow-list. */
    public Policy unlimited() {
      return build(List.of(), false);
    }

    /** Returns a policy that dead-letters new events and holds any backlog, as for a deny-list. */
    public Policy blocked() {
      return build(List.of(), true);
    }

    private Policy build(List<Limit> limits, boolean blocked) {
      List<Limit> allLimits = Stream.concat(limits.stream(), shadowLimits.stream()).toList();
      List<String> subkeySources =
          allLimits.stream().map(Limit::per).filter(Objects::nonNull).distinct().toList();
      if (subkeySources.size() > 1) {
        throw new IllegalArgumentException(
            "the limits of a policy must use the same per, but they use %s and %s. Ordering by both would let one subkey block another"
                .formatted(subkeySources.get(0), subkeySources.get(1)));
      }
      List<Limit> enforcedLimits = isShadowMode ? List.of() : limits;
      List<Limit> shadowedLimits = isShadowMode ? allLimits : shadowLimits;
      Builder enforcingBuilder = isShadowMode ? createPassThroughBuilder() : this;
      Policy subkeyPolicy =
          subkeySources.isEmpty()
              ? null
              : enforcingBuilder.build(
                  filterLimits(enforcedLimits, true),
                  false,
                  null,
                  buildShadowPolicy(filterLimits(shadowedLimits, true)));
      List<Limit> shadowedTenantLimits = filterLimits(shadowedLimits, false);
      return enforcingBuilder.build(
          filterLimits(enforcedLimits, false),
          blocked && !isShadowMode,
          subkeyPolicy,
          isShadowMode
              ? build(shadowedTenantLimits, blocked, null, null)
              : buildShadowPolicy(shadowedTenantLimits));
    }

    /**
     * For a policy in shadow mode, returns a builder for the policy that is actually applied to
     * events. It omits every option that could hold or reject an event, because shadow mode only
     * counts their effect.
     */
    private Builder createPassThroughBuilder() {
      Builder builder = new Builder(name);
      builder.tenants = tenants;
      builder.plans = plans;
      builder.weight = weight;
      builder.maxAttempts = maxAttempts;
      return builder;
    }

    private static List<Limit> filterLimits(List<Limit> limits, boolean perSubkey) {
      return limits.stream().filter(limit -> (limit.per() != null) == perSubkey).toList();
    }

    private @Nullable Policy buildShadowPolicy(List<Limit> limits) {
      return limits.isEmpty() ? null : build(limits, false, null, null);
    }

    private Policy build(
        List<Limit> limits,
        boolean blocked,
        @Nullable Policy subkeyPolicy,
        @Nullable Policy shadow) {
      validateLimitCount(limits, MAX_LIMITS);
      WaitInPlace defaultWait =
          excess == Excess.RETRY ? new WaitInPlace.Time(1000) : WaitInPlace.NONE;
      WaitInPlace wait = waitInPlace == null ? defaultWait : waitInPlace;
      return new Policy(
          name,
          tenants,
          plans,
          limits,
          blocked,
          wait,
          excess,
          maxBacklog,
          maxAgeMs,
          pausesOnDeadLetter,
          weight,
          maxAttempts,
          subkeyPolicy,
          shadow);
    }
  }
}
