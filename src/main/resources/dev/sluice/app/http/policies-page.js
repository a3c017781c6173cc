// The policy editor page. Each edit is validated by a dry run, which also returns its diff.
import { getJson, postJson } from "./api.js";
import {
  renderBadge,
  renderBanner,
  renderButton,
  renderCard,
  renderEmptyState,
  renderInputField,
  showConfirmDialog,
} from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { formatDateTime, formatSentence } from "./format.js";

const VALIDATION_DELAY_MS = 300;
const DIFF_LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };

/** The unpublished edit. It is module state, so that it survives navigation to another page. */
let draft = null;

const renderDiff = (diff) =>
  createElement(
    "pre",
    { class: "diff" },
    diff
      .split("\n")
      .map((line) => createElement("div", { class: DIFF_LINE_CLASSES[line[0]] }, line)),
  );

/** Each line of `message` is one validation error, and starts with `policies:LINE:COLUMN`. */
const renderValidationErrors = (message) =>
  message
    .split("\n")
    .map((line) => renderBanner("bad", line.replace(/^policies:(\d+):\d+: /, "Line $1: ")));

async function renderVersionDetail(version, activeVersion, onPublished) {
  const selectedVersion = await getJson("policies", { version });
  const rollbackPreview =
    !selectedVersion.inForce &&
    !activeVersion.locked &&
    (await postJson("policies/rollback", { version, dryRun: true }));
  const changeView = selectedVersion.diff
    ? renderDiff(selectedVersion.diff)
    : createElement("pre", { class: "diff" }, selectedVersion.yaml);
  if (!rollbackPreview?.diff) return [createElement("h3", {}, `Version ${version}`), changeView];
  const openRollbackDialog = () =>
    showConfirmDialog({
      title: `Roll back to version ${version}?`,
      content: renderDiff(rollbackPreview.diff),
      submitLabel: "Roll back",
      action: async () =>
        onPublished(
          await postJson("policies/rollback", { version, ifVersion: rollbackPreview.from }),
        ),
    });
  return [
    createElement(
      "div",
      { class: "card-head" },
      createElement("h3", {}, `Version ${version}`),
      renderButton("Roll back to this…", openRollbackDialog),
    ),
    changeView,
  ];
}

export function mountPoliciesPage(main, _query, refreshNow) {
  const editor = createElement("textarea", {
    spellcheck: "false",
    wrap: "off",
    "aria-label": "Policies",
  });
  const lineNumbers = createElement("pre", { class: "line-numbers", "aria-hidden": "true" });
  const [notices, actions, reviewPanel, versionList, versionDetail] = [
    createElement("div", { class: "stack" }),
    createElement("div", { class: "actions" }),
    createElement("div", { class: "review" }),
    createElement("ol", { class: "history" }),
    createElement("div"),
  ];
  let baseVersion = draft?.baseVersion;
  let activeVersion;
  let dryRunResult;
  let validationTimer;

  const isEdited = () => baseVersion && editor.value !== baseVersion.yaml;
  const getApplyArguments = () => ({ yaml: editor.value, ifVersion: baseVersion.version });

  function loadVersion(version, text = version.yaml) {
    baseVersion = version;
    editor.value = text;
    onEdit();
  }

  function onEdit() {
    draft = isEdited() ? { baseVersion, text: editor.value } : null;
    dryRunResult = null;
    patchChildren(
      lineNumbers,
      editor.value
        .split("\n")
        .map((_, index) => index + 1)
        .join("\n"),
    );
    updateActions();
    clearTimeout(validationTimer);
    if (draft) validationTimer = setTimeout(validateDraft, VALIDATION_DELAY_MS);
    else
      patchChildren(
        reviewPanel,
        renderEmptyState(
          "No changes",
          "Edits are validated as you type, and the diff appears here.",
        ),
      );
  }

  async function validateDraft() {
    const yaml = editor.value;
    const result = await postJson("policies/apply", { yaml, dryRun: true }).catch((error) => ({
      error,
    }));
    if (yaml !== editor.value) return;
    dryRunResult = result;
    if (result.error) patchChildren(reviewPanel, renderValidationErrors(result.error.message));
    else
      patchChildren(
        reviewPanel,
        result.diff
          ? renderDiff(result.diff)
          : renderEmptyState(
              "Valid, with no effective change",
              "Comments and formatting are not stored.",
            ),
      );
    updateActions();
  }

  function onPublished({ version }) {
    baseVersion = draft = null;
    patchChildren(versionDetail);
    refreshNow();
    return `Version ${version} is active.`;
  }

  const openApplyDialog = () =>
    showConfirmDialog({
      title: "Apply these changes?",
      content: [
        renderDiff(dryRunResult.diff),
        renderInputField("Note (optional)", { name: "note", maxlength: 200 }),
      ],
      submitLabel: "Apply",
      action: async ({ note }) =>
        onPublished(await postJson("policies/apply", { ...getApplyArguments(), note })),
    });

  function updateActions() {
    const canApply =
      Boolean(dryRunResult?.diff) &&
      !activeVersion.locked &&
      baseVersion.version === activeVersion.version;
    patchChildren(
      actions,
      createElement(
        "button",
        { type: "button", disabled: !isEdited(), onclick: () => loadVersion(activeVersion) },
        "Discard",
      ),
      createElement(
        "button",
        { type: "button", class: "primary", disabled: !canApply, onclick: openApplyDialog },
        "Apply…",
      ),
    );
  }

  const showVersionDetail = async (version) =>
    patchChildren(
      versionDetail,
      await renderVersionDetail(version, activeVersion, onPublished).catch((error) =>
        renderBanner("bad", formatSentence(error.message)),
      ),
    );

  const renderHistoryEntry = ({ version, timeMs, by, note }) =>
    createElement(
      "li",
      {},
      createElement(
        "button",
        { type: "button", onclick: () => showVersionDetail(version) },
        createElement(
          "strong",
          {},
          `Version ${version} `,
          version === activeVersion.version && renderBadge("good", "Active"),
        ),
        createElement("span", { class: "detail" }, `${formatDateTime(timeMs)}, by ${by}`),
        note !== "" && createElement("bdi", {}, note),
      ),
    );

  function rebaseDraft() {
    loadVersion(activeVersion, editor.value);
    refreshNow();
  }

  editor.oninput = onEdit;
  editor.onscroll = () => lineNumbers.scrollTo(0, editor.scrollTop);
  const pageElements = [
    createElement("div", { class: "title" }, createElement("h1", {}, "Policies"), actions),
    notices,
    createElement(
      "div",
      { class: "columns" },
      renderCard("Editor", null, createElement("div", { class: "editor" }, lineNumbers, editor)),
      createElement(
        "div",
        { class: "stack" },
        renderCard("Changes", null, reviewPanel),
        renderCard("History", null, versionList, versionDetail),
      ),
    ),
  ];
  return async () => {
    const history = await getJson("policies/history");
    if (history.inForce !== activeVersion?.version) activeVersion = await getJson("policies");
    if (!editor.isConnected) {
      main.append(...pageElements);
      loadVersion(draft?.baseVersion ?? activeVersion, draft?.text);
    }
    if (!isEdited() && baseVersion?.version !== activeVersion.version) loadVersion(activeVersion);
    editor.readOnly = activeVersion.locked;
    updateActions();
    patchChildren(
      notices,
      activeVersion.locked &&
        renderBanner(
          "info",
          "Live edits are disabled. The policies come from the configuration file.",
        ),
      baseVersion.version !== activeVersion.version &&
        renderBanner(
          "warn",
          `Version ${activeVersion.version} was published while you edited version ${baseVersion.version}. Discard your edit, or `,
          renderButton("compare it with the new one", rebaseDraft, "link"),
          ".",
        ),
    );
    patchChildren(versionList, history.versions.map(renderHistoryEntry));
  };
}
