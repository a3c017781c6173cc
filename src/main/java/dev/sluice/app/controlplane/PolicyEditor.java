package dev.sluice.app.controlplane;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.config.CanonicalPolicyYaml;
import dev.sluice.app.config.Configuration;
import dev.sluice.app.config.parse.PolicyDocument;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Validates and publishes live edits and rollbacks of the policies. */
public record PolicyEditor(PolicyTopicStore policyStore, Configuration config) {
  /**
   * The metadata and preconditions of an edit.
   *
   * @param expectedVersion if not null, the edit is rejected unless this version is active
   */
  public record EditOptions(
      String author, String note, @Nullable Long expectedVersion, boolean dryRun) {}

  /**
   * The result of an edit or a dry run.
   *
   * @param from the active version before the edit
   * @param version the active version after the edit
   * @param diff empty if the policies are equal
   */
  public record EditResult(boolean applied, long from, long version, String diff) {}

  public EditResult applyPolicies(String yaml, EditOptions options) {
    PolicyDocument document = PolicyDocument.parse(yaml, config.getExtractorCapabilities());
    document.requireSameDeployment(config);
    return publishPolicies(document.policies(), options.note(), document.baseVersion(), options);
  }

  /**
   * Publishes the policies of {@code version} as a new version. If {@code version} is null, it
   * selects the newest version that differs from the active one.
   */
  public EditResult rollBackPolicies(@Nullable Long version, EditOptions options) {
    policyStore.awaitCaughtUp();
    PolicyVersion activeVersion = policyStore.getActivePolicies().getPolicyVersion();
    PolicyVersion targetVersion =
        version != null
            ? getVersion(version)
            : policyStore.getPolicyHistory().stream()
                .filter(candidate -> !candidate.yaml().equals(activeVersion.yaml()))
                .findFirst()
                .orElseThrow(() ->
                    RequestRejectedException.notFound(
                        "no earlier version differs from version " + activeVersion.version()));
    String note =
        "rollback to version "
            + targetVersion.version()
            + (options.note().isEmpty() ? "" : ": " + options.note());
    CanonicalPolicyYaml text =
        PolicyDocument.parse(targetVersion.yaml(), config.getExtractorCapabilities()).policies();
    return publishPolicies(text, note, activeVersion.version(), options);
  }

  public PolicyVersion getVersion(long versionNumber) {
    return policyStore.getPolicyHistory().stream()
        .filter(version -> version.version() == versionNumber)
        .findFirst()
        .orElseThrow(
            () -> RequestRejectedException.notFound("the history has no version " + versionNumber));
  }

  public Optional<PolicyVersion> findPreviousVersion(long versionNumber) {
    return policyStore.getPolicyHistory().stream()
        .filter(version -> version.version() < versionNumber)
        .findFirst();
  }

  private EditResult publishPolicies(
      CanonicalPolicyYaml text, String note, @Nullable Long baseVersion, EditOptions options) {
    String yaml = text.yaml();
    AtomicReference<@Nullable EditResult> result = new AtomicReference<>();
    policyStore.editPolicies(nextVersion -> {
      PolicyVersion activeVersion = policyStore.getActivePolicies().getPolicyVersion();
      requireVersion(activeVersion, options.expectedVersion());
      requireVersion(activeVersion, baseVersion);
      if (activeVersion.locked() && !options.dryRun()) {
        throw RequestRejectedException.conflict(
            "live edits are disabled (`policies-from: file`). Change the configuration file");
      }
      // Unchanged policies are republished if that clears the warning about an invalid record.
      boolean shouldPublish =
          !options.dryRun()
              && (!yaml.equals(activeVersion.yaml())
                  || policyStore.getInvalidRecordMessage().isPresent());
      result.set(
          new EditResult(
              shouldPublish,
              activeVersion.version(),
              shouldPublish ? nextVersion : activeVersion.version(),
              UnifiedDiff.computeDiff(activeVersion.yaml(), yaml)));
      return shouldPublish
          ? Optional.of(
              new PolicyVersion(
                  PolicyVersion.CURRENT_FORMAT,
                  nextVersion,
                  System.currentTimeMillis(),
                  options.author(),
                  note,
                  activeVersion.fileDigest(),
                  false,
                  yaml))
          : Optional.empty();
    });
    return requireNonNull(result.get());
  }

  private static void requireVersion(PolicyVersion activeVersion, @Nullable Long expectedVersion) {
    if (expectedVersion != null && expectedVersion != activeVersion.version()) {
      throw RequestRejectedException.conflict(
          "the change is based on version %d, but version %d is active (by %s). Reapply the change to the active version"
              .formatted(expectedVersion, activeVersion.version(), activeVersion.by()));
    }
  }
}
