package dev.sluice.app.config;

/**
 * The optional extractors that an instance has configured, which determine what its policies may
 * use.
 *
 * @param hasPlanSource whether {@code plan} is set
 * @param hasSchemaRegistry whether {@code schema-registry} is set
 */
public record ExtractorCapabilities(boolean hasPlanSource, boolean hasSchemaRegistry) {
  /**
   * Declares every extractor as available. It is used for policies whose sources an instance checks
   * later.
   */
  public static final ExtractorCapabilities ALL = new ExtractorCapabilities(true, true);
}
