package dev.sluice.app.controlplane;

/**
 * A complete document on the policies topic. Of several records with the same version number, the
 * one with the lowest offset is accepted.
 */
interface VersionedDocument {

  /**
   * A record's version may be at most this value plus the record's offset. The bound is the same
   * for every reader, before and after compaction. It rises with the offset, so no record can
   * exhaust the version numbers.
   */
  long VERSION_BASE = 1_000_000_000;

  long version();
}
