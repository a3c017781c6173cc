package dev.sluice.app.controlplane;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.parse.PolicyParser;
import dev.sluice.policy.Policies;

/**
 * One stored version of the policies. The component names are the stored JSON field names.
 *
 * @param by the author
 * @param note the author's comment
 * @param fileDigest the digest of the policies that were last published from a configuration file.
 *     Live edits copy it, so that a restart can detect that its file is unchanged
 * @param locked whether live edits are disabled, so that only a configuration file may publish the
 *     next version
 */
public record PolicyVersion(
    int format,
    long version,
    long timeMs,
    String by,
    String note,
    String fileDigest,
    boolean locked,
    String yaml)
    implements VersionedDocument {
  static final int CURRENT_FORMAT = 1;

  Policies parsePolicies(long maxRecordBytes) {
    return PolicyParser.parse(new CanonicalPolicyYaml(yaml), maxRecordBytes);
  }

  PolicyVersion withVersion(long newVersion) {
    return new PolicyVersion(format, newVersion, timeMs, by, note, fileDigest, locked, yaml);
  }
}
