// The tenant list page, with search by name.
import { getJson, postJson } from "./api.js";
import {
  renderButton,
  renderCard,
  renderCoverageWarning,
  renderEmptyState,
  renderToggleGroup,
  showConfirmDialog,
} from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { getTenantUrl, renderTenantName, renderTenantTable } from "./tenant-table.js";

const VIEWS = [
  ["offered", "Busiest"],
  ["waiting", "Largest backlog"],
  ["paused", "Paused"],
];
const MAX_TENANTS = 100;

const openResumeAllDialog = () =>
  showConfirmDialog({
    title: "Resume every paused tenant?",
    content: createElement("p", {}, "Their backlogs drain at their limits."),
    submitLabel: "Resume all",
    action: async () => (await postJson("tenant/resume", { all: true })).message,
  });

function renderNoResults(search, view) {
  if (search)
    return renderEmptyState(
      "No active tenant matches",
      "To open an idle tenant, type its full name and press Enter.",
    );
  return view === "paused"
    ? renderEmptyState("No tenant is paused", "Pause one from its page.")
    : renderEmptyState("No traffic", "Tenants appear here as their events arrive.");
}

export function mountTenantListPage(main, query, refreshNow) {
  let view = VIEWS.some(([name]) => name === query.get("view")) ? query.get("view") : "offered";
  const search = createElement("input", {
    type: "search",
    placeholder: "Search tenants",
    "aria-label": "Search tenants",
    spellcheck: "false",
    maxlength: 1024,
    value: query.get("search"),
  });
  const [viewSelector, results] = [createElement("div"), createElement("div", { class: "stack" })];
  const selectView = (selectedValue) => {
    view = selectedValue;
    history.replaceState(
      null,
      "",
      `#/tenants?${new URLSearchParams({ view, search: search.value })}`,
    );
    refreshNow();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (search.value) location.hash = getTenantUrl(search.value.trim());
  };
  search.oninput = () => selectView(view);
  main.append(
    createElement(
      "div",
      { class: "title" },
      createElement("h1", {}, "Tenants"),
      createElement("form", { class: "search", onsubmit }, search),
      viewSelector,
    ),
    results,
  );
  search.focus();
  return async () => {
    const searchText = search.value.trim();
    patchChildren(viewSelector, renderToggleGroup(VIEWS, view, selectView));
    const listing = await getJson("tenants", {
      search: searchText,
      sort: view === "offered" ? view : "waiting",
      paused: view === "paused",
      limit: MAX_TENANTS,
    });
    const matches = listing.tenants;
    const exactMatchLink =
      searchText !== "" &&
      createElement(
        "a",
        { href: getTenantUrl(searchText), class: "break-words" },
        "Open ",
        renderTenantName(searchText),
      );
    patchChildren(
      results,
      renderCoverageWarning(listing.coverage),
      renderCard(
        listing.more ? `The first ${MAX_TENANTS}` : "Active tenants",
        view === "paused" && matches.length > 0
          ? renderButton("Resume all…", openResumeAllDialog)
          : exactMatchLink,
        matches.length ? renderTenantTable(matches) : renderNoResults(searchText, view),
      ),
    );
  };
}
