package dev.sluice.app.config.parse;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.ConfigurationException;
import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ParseBudget;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.config.yaml.YamlNodeParser;
import dev.sluice.event.Tenant;
import dev.sluice.internal.text.UnitParser;
import dev.sluice.limit.Limit;
import dev.sluice.policy.Excess;
import dev.sluice.policy.MaxBacklog;
import dev.sluice.policy.Policies;
import dev.sluice.policy.Policy;
import dev.sluice.policy.WaitInPlace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Parses and validates the {@code policies} section. */
public final class PolicyParser {
  private static final List<String> UNBOUNDED_KEYWORDS = List.of("none", "unlimited");

  private static final String MISSING_PLAN_SOURCE_MESSAGE =
      "no plan source is configured. Set `plan`, such as `plan: header:plan`, at the top level, and restart";

  private enum DeadLetterAction {
    CONTINUE,
    PAUSE
  }

  private final ExtractorCapabilities capabilities;
  private final long largestRecordBytes;
  private final ValidationErrors errors;

  PolicyParser(
      long largestRecordBytes, ExtractorCapabilities capabilities, ValidationErrors errors) {
    this.capabilities = capabilities;
    this.largestRecordBytes = largestRecordBytes;
    this.errors = errors;
  }

  /**
   * Parses policies that were validated when they were written, such as a published version.
   *
   * @param largestRecordBytes the largest record that the input accepts, which is the minimum
   *     default burst of a limit in bytes
   * @throws ConfigurationException if the policies are invalid
   */
  public static Policies parse(CanonicalPolicyYaml canonicalYaml, long largestRecordBytes) {
    ValidationErrors errors = new ValidationErrors();
    ConfigNode root =
        new YamlNodeParser("policies", Map.of(), errors)
            .parse(
                canonicalYaml.yaml(),
                ParseBudget.forPublishedVersion(Runtime.getRuntime().maxMemory()));
    ConfigNode list =
        root instanceof ConfigNode.Mapping mapping ? mapping.getValueByKey("policies") : null;
    Policies policies =
        new PolicyParser(largestRecordBytes, ExtractorCapabilities.ALL, errors)
            .parsePolicies(list == null ? root : list);
    errors.throwIfAnyErrors();
    return requireNonNull(policies);
  }

  /** Returns the policies, or null after reporting conflicts between them. */
  private @Nullable Policies parsePolicies(ConfigNode node) {
    List<Policy> policies = new ArrayList<>();
    for (ConfigNode item : node.hasNoValue() ? List.<ConfigNode>of() : node.asList()) {
      policies.add(parsePolicy(item, policies.size() + 1));
    }
    List<Policies.Conflict> conflicts = Policies.findConflicts(policies);
    reportConflicts(node, conflicts);
    return conflicts.isEmpty() ? Policies.of(policies) : null;
  }

  /**
   * Validates new policies before they are stored. They must not list one tenant twice with
   * different escape sequences, which already stored policies may do.
   */
  void validateNewPolicies(ConfigNode node) {
    Policies policies = parsePolicies(node);
    if (policies != null) {
      reportConflicts(node, Policies.findAliasConflicts(policies.all()));
    }
  }

  private void reportConflicts(ConfigNode node, List<Policies.Conflict> conflicts) {
    for (Policies.Conflict conflict : conflicts) {
      ConfigNode conflictingNode =
          conflict.index() < 0 ? node : node.asList().get(conflict.index());
      errors.addError(conflictingNode.location(), conflict.message());
    }
  }

  /**
   * Parses one policy. An invalid setting is reported and omitted, so that the policy can still be
   * checked for conflicts with other policies.
   */
  private Policy parsePolicy(ConfigNode node, int policyNumber) {
    ConfigSection section = new ConfigSection(node, "a policy", ConfigKeys.POLICY, errors);
    section.reportIfMissing("name", "a policy needs a name, such as `name: default`");
    String name = section.parseSetting("name", Policy::validateName);
    Policy.Builder builder = Policy.named(name == null ? "number " + policyNumber : name);
    if (section.hasSetting("tenants")) {
      builder.tenants(
          parseNames(section.getSetting("tenants"), "tenants", Tenant.MAX_BYTES, policyNumber));
    }
    if (section.hasSetting("plans")) {
      builder.plans(
          parseNames(section.getSetting("plans"), "plans", Policy.MAX_PLAN_LENGTH, policyNumber));
      if (!capabilities.hasPlanSource()) {
        section.reportError("plans", MISSING_PLAN_SOURCE_MESSAGE);
      }
    }
    EnforcementMode mode = EnforcementMode.of(section);
    if (mode == EnforcementMode.SHADOW) {
      builder.shadow();
    }
    if (section.parseSetting(
            "on-dead-letter", text -> NameMatcher.parseEnum(text, DeadLetterAction.values()))
        == DeadLetterAction.PAUSE) {
      builder.pauseOnDeadLetter();
    }
    section.parseSetting("weight", text -> builder.weight(parseWeight(text)));
    section.parseSetting(
        "max-attempts",
        text -> builder.maxAttempts(UnitParser.toLong(UnitParser.parseQuantity(text))));
    section.parseSetting(
        "excess", text -> builder.excess(NameMatcher.parseEnum(text, Excess.values())));
    section.parseSetting("wait-in-place", text -> builder.waitInPlace(parseWaitInPlace(text)));
    section.parseSetting("max-backlog", text -> builder.maxBacklog(parseMaxBacklog(text)));
    section.parseSetting(
        "max-age", text -> isUnbounded(text) ? builder : builder.maxAge(parseDuration(text)));
    ConfigNode limits =
        section.reportIfMissing(
            "limits",
            "a policy needs `limits`: a list such as [{rate: 100/s}], unlimited or blocked");
    Policy policyWithLimits = limits == null ? null : buildWithLimits(builder, limits, mode);
    return policyWithLimits == null ? builder.blocked() : policyWithLimits;
  }

  /**
   * Returns the valid tenant or plan names of a policy. If there are none, returns a unique
   * placeholder, so that the policy is not treated as the default policy.
   */
  private String[] parseNames(
      @Nullable ConfigNode node, String setting, int maxBytes, int policyNumber) {
    List<String> names = new ArrayList<>();
    if (node != null && node.asList().isEmpty()) {
      errors.addError(
          node.location(),
          setting + ": the list is empty. For the default policy, omit this setting");
    }
    for (ConfigNode item : node == null ? List.<ConfigNode>of() : node.asList()) {
      String name =
          errors.parseScalar(
              item,
              setting,
              text -> validateName(text, node instanceof ConfigNode.Sequence, setting, maxBytes));
      if (name != null) {
        names.add(name);
      }
    }
    return names.isEmpty() ? new String[] {"?" + policyNumber} : names.toArray(String[]::new);
  }

  private static String validateName(String text, boolean inList, String setting, int maxBytes) {
    if (!inList && text.matches("(?s).*[,; ].*")) {
      throw new IllegalArgumentException(
          "\"%s\" may be one name or several. Write a list: [a, b], or [\"%1$s\"]".formatted(text));
    }
    boolean isPlan = setting.equals("plans");
    if ((isPlan ? text.getBytes(UTF_8) : Tenant.decodeEscapes(text)).length > maxBytes) {
      throw new IllegalArgumentException(
          "a %s has at most %d bytes".formatted(isPlan ? "plan" : "tenant", maxBytes));
    }
    if (isPlan && text.contains("*")) {
      throw new IllegalArgumentException(
          "plans are matched exactly, so the pattern \""
              + text
              + "\" is not supported. List each plan");
    }
    return text;
  }

  private @Nullable Policy buildWithLimits(
      Policy.Builder builder, ConfigNode node, @Nullable EnforcementMode mode) {
    if (node instanceof ConfigNode.Scalar) {
      return errors.parseScalar(node, "limits", text -> buildUnlimitedOrBlocked(builder, text));
    }
    List<Limit> enforcedLimits = new ArrayList<>();
    List<Limit> shadowLimits = new ArrayList<>();
    for (ConfigNode item : node.asList()) {
      LimitParser limitParser = new LimitParser(item, capabilities, errors);
      List<Limit> targetList = limitParser.isShadow(mode) ? shadowLimits : enforcedLimits;
      Limit limit = limitParser.parseLimit(largestRecordBytes);
      if (limit != null) {
        targetList.add(limit);
      }
    }
    if (enforcedLimits.size() + shadowLimits.size() < node.asList().size()) {
      return null;
    }
    builder.shadowLimits(shadowLimits.toArray(Limit[]::new));
    return errors.tryParse(
        node.location(),
        "limits",
        () ->
            enforcedLimits.isEmpty() && !shadowLimits.isEmpty()
                ? builder.unlimited()
                : builder.limits(enforcedLimits.toArray(Limit[]::new)));
  }

  private static Policy buildUnlimitedOrBlocked(Policy.Builder builder, String text) {
    return switch (NameMatcher.normalizeName(text)) {
      case "unlimited" -> builder.unlimited();
      case "blocked" -> builder.blocked();
      default ->
          throw new IllegalArgumentException(
              "\"%s\" is not unlimited, blocked or a list such as [{rate: %s}]"
                  .formatted(text, text.contains("/") ? text : "100/s"));
    };
  }

  private static WaitInPlace parseWaitInPlace(String text) {
    if (NameMatcher.normalizeName(text).equals("unlimited")) {
      return WaitInPlace.UNLIMITED;
    }
    return text.matches("(?i).*\\d ?k?( ?events?)?")
        ? WaitInPlace.ofEvents(UnitParser.toLong(UnitParser.parseQuantity(text)))
        : WaitInPlace.of(parseDuration(text));
  }

  private static MaxBacklog parseMaxBacklog(String text) {
    if (isUnbounded(text)) {
      return MaxBacklog.NONE;
    }
    UnitParser.Quantity bound = UnitParser.parseQuantity(text);
    long amount = UnitParser.toLong(bound);
    return bound.inBytes() ? MaxBacklog.ofBytes(amount) : MaxBacklog.ofEvents(amount);
  }

  private static double parseWeight(String text) {
    UnitParser.Quantity weight = UnitParser.parseQuantity(text);
    if (weight.inBytes()) {
      throw new IllegalArgumentException("a weight is a plain number, such as 4");
    }
    return weight.amount().doubleValue();
  }

  private static Duration parseDuration(String text) {
    return Duration.ofMillis(UnitParser.parseMillis(text));
  }

  private static boolean isUnbounded(String text) {
    return UNBOUNDED_KEYWORDS.contains(NameMatcher.normalizeName(text));
  }
}
