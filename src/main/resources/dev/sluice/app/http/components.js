// UI components that several pages share.
import { createElement, patchChildren } from "./dom.js";
import { formatSentence } from "./format.js";

export const renderTile = (label, value, detail, variant = "") =>
  createElement(
    "div",
    { class: `tile ${variant}` },
    createElement("div", { class: "label" }, label),
    createElement("div", { class: "value" }, value),
    createElement("div", { class: "detail" }, detail),
  );

export const renderCard = (title, headerAside, ...content) =>
  createElement(
    "section",
    { class: "card" },
    createElement("div", { class: "card-head" }, createElement("h2", {}, title), headerAside),
    content,
  );

export const renderBanner = (variant, ...content) =>
  createElement("div", { class: `banner ${variant}` }, content);

export const renderBadge = (variant, text) =>
  createElement("span", { class: `badge ${variant}` }, text);

export const renderEmptyState = (title, hint) =>
  createElement(
    "div",
    { class: "empty" },
    createElement("strong", {}, title),
    createElement("p", {}, hint),
  );

export const renderButton = (label, onclick, className = "") =>
  createElement("button", { type: "button", class: className, onclick }, label);

/** `choices` is a list of `[value, label]` pairs. */
export const renderToggleGroup = (choices, selectedValue, onSelect) =>
  createElement(
    "div",
    { class: "toggle-group" },
    choices.map(([value, label]) =>
      createElement(
        "button",
        {
          type: "button",
          "aria-pressed": String(value === selectedValue),
          onclick: () => onSelect(value),
        },
        label,
      ),
    ),
  );

/** Each column is `[title, renderCell, className]`, where `className` is optional. */
export const renderTable = (columns, rows) =>
  createElement(
    "div",
    { class: "scroll" },
    createElement(
      "table",
      {},
      createElement(
        "thead",
        {},
        createElement(
          "tr",
          {},
          columns.map(([title, , className]) => createElement("th", { class: className }, title)),
        ),
      ),
      createElement(
        "tbody",
        {},
        rows.map((row) =>
          createElement(
            "tr",
            {},
            columns.map(([, renderCell, className]) =>
              createElement("td", { class: className }, renderCell(row)),
            ),
          ),
        ),
      ),
    ),
  );

export const renderCoverageWarning = ({ complete, missing, partitions, causes }) =>
  !complete &&
  renderBanner(
    "warn",
    createElement(
      "strong",
      {},
      `${missing.length} of ${partitions} partitions did not respond, so these values are incomplete. `,
    ),
    causes.map(formatSentence).join(" "),
  );

let toastTimer;

export function showToast(text) {
  const toastElement = document.getElementById("toast");
  patchChildren(toastElement, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patchChildren(toastElement), 6000);
}

/** Runs `action` once the user confirms. If it fails, the dialog stays open and shows the error. */
export function showConfirmDialog({
  title,
  content,
  submitLabel,
  submitClass = "primary",
  action,
}) {
  const errorElement = createElement("div", { role: "alert" });
  const submitButton = createElement("button", { class: submitClass }, submitLabel);
  const onsubmit = async (event) => {
    event.preventDefault();
    submitButton.disabled = true;
    try {
      showToast(await action(Object.fromEntries(new FormData(event.target))));
      dialog.close();
    } catch (error) {
      patchChildren(errorElement, renderBanner("bad", formatSentence(error.message)));
      submitButton.disabled = false;
    }
  };
  const buttons = createElement(
    "div",
    { class: "actions end" },
    renderButton("Cancel", () => dialog.close()),
    submitButton,
  );
  const dialog = createElement(
    "dialog",
    { onclose: () => dialog.remove() },
    createElement(
      "form",
      { onsubmit },
      createElement("h2", {}, title),
      content,
      errorElement,
      buttons,
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export const renderInputField = (label, attributes) =>
  createElement(
    "label",
    {},
    label,
    createElement("input", { autocomplete: "off", spellcheck: "false", ...attributes }),
  );
