package dev.sluice.internal.event;

/**
 * Thrown when stored data has a format version that this release cannot read. The data is
 * unchanged.
 */
public final class NewerFormatException extends IllegalStateException {
  public NewerFormatException(String dataDescription, int version, int maxSupportedVersion) {
    super(
        "%s has format version %d, and this Sluice reads %d. Run the newer Sluice again"
            .formatted(dataDescription, version, maxSupportedVersion));
  }
}
