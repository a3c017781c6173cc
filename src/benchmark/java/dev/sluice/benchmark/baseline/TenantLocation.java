package dev.sluice.benchmark.baseline;

/**
 * The part of a record that holds the tenant. Unless it is the key, the key is a unique event id.
 */
public enum TenantLocation {
  KEY("key"),
  HEADER("header:" + TenantLocation.FIELD_NAME),
  JSON("json:/" + TenantLocation.FIELD_NAME);

  /** The name of the header, and of the JSON field. */
  public static final String FIELD_NAME = "customer";

  private final String configValue;

  TenantLocation(String configValue) {
    this.configValue = configValue;
  }

  /** Returns the value of Sluice's {@code tenant} setting for this location. */
  public String getConfigValue() {
    return configValue;
  }
}
