// The buttons and dialogs for the operations on one tenant.
import { postJson } from "./api.js";
import { renderButton, renderInputField, showConfirmDialog, showToast } from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { formatCount, formatInteger, formatSentence } from "./format.js";
import { renderTenantName } from "./tenant-table.js";

async function redriveDeadLetters(tenant, progressElement) {
  const totals = { sent: 0, tooLarge: 0 };
  let step = {};
  do {
    step = await postJson("redrive", { tenant, cursor: step.cursor });
    totals.sent += step.sent;
    totals.tooLarge += step.tooLarge;
    patchChildren(progressElement, `${formatInteger(totals.sent)} redriven so far.`);
  } while (step.remaining > 0 && progressElement.isConnected);
  return `Redrove ${formatCount(totals.sent, "dead letter")}.${totals.tooLarge ? ` Too large for the retry topic: ${formatInteger(totals.tooLarge)}.` : ""}`;
}

/**
 * `tenantView` is undefined while the tenant's partition does not respond. The controls still work
 * then, because they are written to Kafka.
 */
export function renderTenantControls(tenant, tenantView, refreshNow) {
  const sendControl = async (action, extraArguments = {}) => {
    const { message } = await postJson(`tenant/${action}`, { tenant, ...extraArguments });
    refreshNow();
    return message;
  };
  const createClickHandler = (action) => () =>
    sendControl(action).then(showToast, (error) => showToast(formatSentence(error.message)));
  const openOverrideDialog = () =>
    showConfirmDialog({
      title: ["Override the limit of ", renderTenantName(tenant)],
      content: [
        createElement(
          "p",
          {},
          "The override replaces the policy's limit with the nearest period until it expires.",
        ),
        renderInputField("Rate", { name: "rate", placeholder: "500/s", required: true }),
        renderInputField("Duration", { name: "for", value: "1h", required: true }),
        renderInputField("Burst (optional)", {
          name: "burst",
          placeholder: "Default: the rate's amount",
        }),
        renderInputField("Algorithm (optional)", {
          name: "algorithm",
          placeholder: "Default: as in the replaced limit",
        }),
      ],
      submitLabel: "Override",
      action: (form) =>
        sendControl(
          "override",
          Object.fromEntries(Object.entries(form).filter(([, value]) => value !== "")),
        ),
    });
  const openPurgeDialog = () =>
    showConfirmDialog({
      title: ["Purge the backlog of ", renderTenantName(tenant), "?"],
      content: createElement(
        "p",
        {},
        `${tenantView ? formatCount(tenantView.waitingEvents, "waiting event") : "The waiting events"}, and any that arrive before the purge, will be moved to the dead-letter topic. A redrive can reprocess them.`,
      ),
      submitLabel: "Purge",
      submitClass: "danger",
      action: () => sendControl("purge", { confirm: true }),
    });
  const openResetDialog = () =>
    showConfirmDialog({
      title: ["Reset the balances of ", renderTenantName(tenant), "?"],
      content: createElement(
        "p",
        {},
        "Every limit is refilled, including daily quotas and subkey limits. Waiting events that then fit the limits are released immediately.",
      ),
      submitLabel: "Reset",
      action: () => sendControl("reset"),
    });
  const openRedriveDialog = () => {
    const progressElement = createElement(
      "p",
      {},
      "Each dead letter is appended to the tenant's queue exactly once.",
    );
    showConfirmDialog({
      title: ["Redrive the dead letters of ", renderTenantName(tenant), "?"],
      content: progressElement,
      submitLabel: "Redrive",
      action: () => redriveDeadLetters(tenant, progressElement),
    });
  };
  const isPaused = Boolean(tenantView?.pause || tenantView?.pausedAfter);
  return createElement(
    "div",
    { class: "actions" },
    !isPaused && renderButton("Pause", createClickHandler("pause")),
    (isPaused || !tenantView || tenantView.resumesInMs) &&
      renderButton("Resume", createClickHandler("resume"), isPaused ? "primary" : ""),
    renderButton("Override…", openOverrideDialog),
    tenantView?.override && renderButton("End override", createClickHandler("clear-override")),
    renderButton("Reset…", openResetDialog),
    renderButton("Redrive…", openRedriveDialog),
    renderButton("Purge…", openPurgeDialog, "destructive"),
  );
}
