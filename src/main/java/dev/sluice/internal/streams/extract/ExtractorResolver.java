package dev.sluice.internal.streams.extract;

import dev.sluice.EventFunction;
import dev.sluice.internal.streams.spec.LimiterSettings;
import dev.sluice.limit.Cost;
import dev.sluice.policy.Policies;
import java.util.stream.Stream;

/** Resolves the name of a cost source or subkey source to the function that reads it. */
public final class ExtractorResolver {
  private ExtractorResolver() {}

  /**
   * Checks that every cost and subkey source of the policies and the cap can be resolved.
   *
   * @throws IllegalStateException if a source has no function
   */
  public static void validateSources(LimiterSettings<?, ?> spec, Policies policies) {
    Stream.concat(
            policies.getCostSources().stream(),
            Stream.ofNullable(spec.downstream())
                .flatMap(downstream -> downstream.getSharedBucket().cost().sources().stream()))
        .filter(source -> !Cost.isBuiltIn(source))
        .forEach(source -> resolveCostFunction(spec, source));
    policies.getSubkeySources().forEach(source -> resolveSubkeyFunction(spec, source));
  }

  static <K, V> EventFunction<? super K, ? super V, ? extends Number> resolveCostFunction(
      LimiterSettings<K, V> spec, String source) {
    EventFunction<? super K, ? super V, ? extends Number> function =
        spec.costFinder().apply(source);
    if (function == null) {
      throw new IllegalStateException(
          "a limit counts \"%s\", but limiter \"%s\" has no such cost. Call cost(\"%1$s\", …)"
              .formatted(source, spec.names().limiterName()));
    }
    return function;
  }

  static <K, V> EventFunction<? super K, ? super V, byte[]> resolveSubkeyFunction(
      LimiterSettings<K, V> spec, String source) {
    EventFunction<? super K, ? super V, byte[]> function = spec.subkeyFinder().apply(source);
    if (function != null) {
      return function;
    }
    if (!source.startsWith(Cost.HEADER_PREFIX)) {
      throw new IllegalStateException(
          "a limit is per \"%s\", but limiter \"%s\" has no such subkey. Call subkey(\"%1$s\", …)"
              .formatted(source, spec.names().limiterName()));
    }
    return (_, _, headers) -> HeaderValueReader.readValue(headers, source);
  }
}
