package dev.sluice.app.api;

import static dev.sluice.app.api.ArgumentValidator.formatAuthor;
import static dev.sluice.app.api.ArgumentValidator.sanitizeText;
import static dev.sluice.app.api.ArgumentValidator.validateVersion;

import dev.sluice.app.api.ApiReply.PolicyVersionHistory;
import dev.sluice.app.api.ApiReply.PolicyVersionSummary;
import dev.sluice.app.api.ApiReply.PolicyVersionView;
import dev.sluice.app.controlplane.PolicyEditor;
import dev.sluice.app.controlplane.PolicyTopicStore;
import dev.sluice.app.controlplane.PolicyVersion;
import dev.sluice.app.controlplane.UnifiedDiff;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The API operations that read and publish versions of the policies. */
record PolicyOperations(PolicyTopicStore policyStore, PolicyEditor editor) {

  PolicyVersionView getPolicyVersion(ApiRequest.GetPolicies request) {
    PolicyVersion activeVersion = policyStore.getActivePolicies().getPolicyVersion();
    PolicyVersion selectedVersion =
        Optional.ofNullable(validateVersion("version", request.version()))
            .filter(versionNumber -> versionNumber != activeVersion.version())
            .map(editor::getVersion)
            .orElse(activeVersion);
    return new PolicyVersionView(
        PolicyVersionSummary.of(selectedVersion),
        selectedVersion.version() == activeVersion.version(),
        activeVersion.locked(),
        selectedVersion.yaml(),
        editor
            .findPreviousVersion(selectedVersion.version())
            .map(previousVersion ->
                UnifiedDiff.computeDiff(previousVersion.yaml(), selectedVersion.yaml()))
            .orElse(null));
  }

  PolicyVersionHistory getHistory() {
    PolicyVersion activeVersion = policyStore.getActivePolicies().getPolicyVersion();
    List<PolicyVersion> versions = policyStore.getPolicyHistory();
    return new PolicyVersionHistory(
        activeVersion.version(),
        (versions.isEmpty() ? List.of(activeVersion) : versions)
            .stream().map(PolicyVersionSummary::of).toList());
  }

  PolicyEditor.EditResult applyPolicies(ApiRequest.ApplyPolicies request, String requestOrigin) {
    return editor.applyPolicies(
        request.yaml(),
        createEditOptions(
            formatAuthor(request.by(), requestOrigin),
            request.note(),
            request.ifVersion(),
            request.dryRun()));
  }

  PolicyEditor.EditResult rollBackPolicies(
      ApiRequest.RollBackPolicies request, String requestOrigin) {
    return editor.rollBackPolicies(
        validateVersion("version", request.version()),
        createEditOptions(
            formatAuthor(request.by(), requestOrigin),
            request.note(),
            request.ifVersion(),
            request.dryRun()));
  }

  private static PolicyEditor.EditOptions createEditOptions(
      String author, @Nullable String note, @Nullable Long expectedVersion, boolean dryRun) {
    return new PolicyEditor.EditOptions(
        author,
        note == null ? "" : sanitizeText(note),
        validateVersion("ifVersion", expectedVersion),
        dryRun);
  }
}
