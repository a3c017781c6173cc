package dev.sluice.app.config.parse;

import dev.sluice.app.config.ExtractorCapabilities;
import dev.sluice.app.config.NameMatcher;
import dev.sluice.app.config.yaml.ConfigNode;
import dev.sluice.app.config.yaml.ValidationErrors;
import dev.sluice.app.extract.ExtractorChain;
import dev.sluice.app.extract.ExtractorKind;
import dev.sluice.app.extract.ExtractorSpec;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Parses the sources in {@code tenant}, {@code plan}, {@code per} and {@code cost}, such as {@code
 * header:NAME}. An invalid source is reported and omitted from the result.
 */
final class ExtractorSpecParser {
  private static final Set<ExtractorKind> TENANT_KINDS =
      listSourceKindsExcept(ExtractorKind.EVENTS, ExtractorKind.BYTES);
  private static final Set<ExtractorKind> PLAN_AND_SUBKEY_KINDS =
      listSourceKindsExcept(ExtractorKind.EVENTS, ExtractorKind.BYTES, ExtractorKind.ALL);
  private static final Set<ExtractorKind> COST_KINDS =
      listSourceKindsExcept(ExtractorKind.KEY, ExtractorKind.ALL);

  private final ExtractorCapabilities capabilities;
  private final ValidationErrors errors;

  ExtractorSpecParser(ExtractorCapabilities capabilities, ValidationErrors errors) {
    this.capabilities = capabilities;
    this.errors = errors;
  }

  private static Set<ExtractorKind> listSourceKindsExcept(
      ExtractorKind kind, ExtractorKind... otherKinds) {
    return EnumSet.complementOf(EnumSet.of(kind, otherKinds));
  }

  ExtractorChain parseTenantSources(@Nullable ConfigNode node) {
    if (node == null) {
      return ExtractorChain.KEY;
    }
    List<ExtractorSpec> sources = parseSources(node, "tenant", TENANT_KINDS);
    if (sources.reversed().stream()
        .skip(1)
        .anyMatch(source -> source.kind() == ExtractorKind.ALL)) {
      errors.addError(node.location(), "tenant: `all` matches every event, so it must come last");
    }
    return new ExtractorChain(sources);
  }

  /** Parses {@code plan} or {@code per}. Returns empty if {@code node} has no valid source. */
  Optional<ExtractorChain> parseOptionalSources(@Nullable ConfigNode node, String setting) {
    List<ExtractorSpec> sources =
        node == null ? List.of() : parseSources(node, setting, PLAN_AND_SUBKEY_KINDS);
    return sources.isEmpty() ? Optional.empty() : Optional.of(new ExtractorChain(sources));
  }

  /** Returns the valid sources of {@code cost} in canonical form. */
  List<String> parseCostSources(ConfigNode node) {
    return parseSources(node, "cost", COST_KINDS).stream().map(ExtractorSpec::toString).toList();
  }

  private List<ExtractorSpec> parseSources(
      ConfigNode node, String setting, Set<ExtractorKind> allowedKinds) {
    if (node.asList().isEmpty()) {
      errors.addError(node.location(), setting + ": the list is empty. Add a source, or remove it");
    }
    List<ExtractorSpec> sources = new ArrayList<>();
    for (ConfigNode item : node.asList()) {
      errors.parseScalar(
          collapseToScalar(item),
          setting,
          text ->
              sources.addAll(
                  ExtractorSpec.splitList(text).stream()
                      .map(sourceText -> parseSource(sourceText, allowedKinds))
                      .toList()));
    }
    return sources;
  }

  /** Converts the mapping {@code header: NAME} to the scalar {@code header:NAME}. */
  static ConfigNode collapseToScalar(ConfigNode node) {
    if (node instanceof ConfigNode.Mapping mapping
        && mapping.entries().size() == 1
        && mapping.entries().getFirst().value() instanceof ConfigNode.Scalar argument) {
      String text = Objects.toString(argument.text(), "");
      return new ConfigNode.Scalar(
          node.location(), mapping.entries().getFirst().key() + ":" + text);
    }
    return node;
  }

  private ExtractorSpec parseSource(String text, Set<ExtractorKind> allowedKinds) {
    String[] parts = text.split(":", 2);
    String argument = parts.length == 2 ? parts[1].strip() : "";
    ExtractorKind kind =
        ExtractorKind.findByKeyword(NameMatcher.normalizeName(parts[0]))
            .filter(allowedKinds::contains)
            .orElseThrow(() -> createUnknownKindError(parts[0], parts.length == 2, allowedKinds));
    if (kind.requiresArgument() == argument.isEmpty()) {
      String suffix = kind == ExtractorKind.HEADER ? ":NAME" : kind.isField() ? ":/field" : "";
      throw new IllegalArgumentException("\"" + text + "\" should have the form " + kind + suffix);
    }
    if (kind == ExtractorKind.HEADER && argument.startsWith("sluice-")) {
      throw new IllegalArgumentException(
          "sluice-* headers are stripped from the input. Use another header");
    }
    if (kind.requiresSchemaRegistry() && !capabilities.hasSchemaRegistry()) {
      throw new IllegalArgumentException(
          "%s needs the payload's schema. Set `schema-registry`, such as `schema-registry: http://registry:8081`, at the top level, and restart"
              .formatted(kind));
    }
    return new ExtractorSpec(kind, argument);
  }

  private static IllegalArgumentException createUnknownKindError(
      String keyword, boolean hasArgument, Set<ExtractorKind> allowedKinds) {
    List<String> keywords = allowedKinds.stream().map(ExtractorKind::toString).toList();
    boolean isLikelyFieldName =
        !hasArgument
            && NameMatcher.findSimilarName(NameMatcher.normalizeName(keyword), keywords).isEmpty();
    String suggestion =
        isLikelyFieldName
            ? "Specify the source, as in header:%s or json:/%1$s".formatted(keyword)
            : NameMatcher.formatSuggestion(keyword, keywords);
    return new IllegalArgumentException("\"" + keyword + "\" is not known. " + suggestion);
  }
}
