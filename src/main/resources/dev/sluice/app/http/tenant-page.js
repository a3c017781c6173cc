// The tenant page: what holds the tenant's events, the estimated drain time, and the controls.
import { getJson } from "./api.js";
import {
  renderBadge,
  renderBanner,
  renderCard,
  renderEmptyState,
  renderTable,
  renderTile,
} from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import {
  formatBytes,
  formatCount,
  formatDateTime,
  formatDuration,
  formatInteger,
  formatRate,
} from "./format.js";
import { renderTenantControls } from "./tenant-controls.js";
import { renderTenantBadges, renderTenantName } from "./tenant-table.js";
import { createTrafficCharts } from "./traffic-charts.js";

const CHART_SPAN_MS = 120_000;

/** No limit binds if a subkey limit holds the tenant, or if its balances have just refilled. */
function describeBindingLimits(limits, subkeys) {
  const bindingLimit = limits.find(({ binds }) => binds);
  return bindingLimit?.limit ?? (subkeys?.limits ?? limits.map(({ limit }) => limit)).join(" and ");
}

function renderHoldBanner({ heldBy, limits, pause, pausedAfter, share, resumesInMs, subkeys }) {
  switch (heldBy) {
    case "limit":
      return renderBanner(
        "warn",
        "Held by its limit, ",
        createElement("strong", {}, describeBindingLimits(limits, subkeys)),
        ".",
      );
    case "retry-topic":
      return renderBanner("warn", "Its next event is in flight on the retry topic.");
    case "pause":
      return renderBanner(
        "info",
        pause ? `Paused since ${formatDateTime(pause.sinceMs)}, by ${pause.by}.` : "Paused.",
      );
    case "dead-letter":
      return renderBanner(
        "bad",
        `Paused after a dead letter (${pausedAfter}), until it is resumed.`,
      );
    case "cap":
      return renderBanner(
        "warn",
        `Held by the downstream's cap, of which its share is ${formatRate(share)}.`,
      );
    case "breaker":
      return renderBanner("bad", "Held by the breaker, until the downstream recovers.");
    case "send-back":
      return renderBanner(
        "info",
        `The downstream sent an event back, so the tenant is paused for another ${formatDuration(resumesInMs ?? 0)}.`,
      );
    case "blocked":
      return renderBanner(
        "bad",
        "Its policy is blocked: new events are dead-lettered, and its backlog is held.",
      );
    case "purge":
      return renderBanner("bad", "Its backlog is being moved to the dead-letter topic.");
    default:
      return null;
  }
}

function describeDrainTime({ waitingEvents, drainMs, rates }) {
  if (!waitingEvents) return ["–", "No backlog"];
  if (drainMs == null) return ["–", "Not draining while held"];
  const netDrainRate = rates ? rates.released + rates.refused - rates.offered : 0;
  if (netDrainRate < 0)
    return [formatDuration(drainMs), "Without new events, but the backlog is growing"];
  if (!rates?.offered || !netDrainRate) return [formatDuration(drainMs), "Without new events"];
  return [
    formatDuration(drainMs),
    `Or ${formatDuration(Math.max(drainMs, (1000 * waitingEvents) / netDrainRate))} at the current rate`,
  ];
}

const renderSummaryTiles = (tenantView) =>
  createElement(
    "div",
    { class: "tiles" },
    renderTile("Offered", formatRate(tenantView.rates?.offered), "Over the last 10 s"),
    renderTile(
      "Released",
      formatRate(tenantView.rates?.released),
      `${formatRate(tenantView.rates?.refused)} refused`,
    ),
    renderTile(
      "Waiting",
      formatInteger(tenantView.waitingEvents),
      formatBytes(tenantView.waitingBytes),
    ),
    renderTile(
      "Oldest waiting",
      tenantView.waitingEvents ? formatDuration(tenantView.oldestAgeMs) : "–",
      tenantView.waitingEvents ? "Since Sluice read it" : "No backlog",
    ),
    renderTile("Drains in", ...describeDrainTime(tenantView)),
  );

const LIMIT_COLUMNS = [
  ["Limit", ({ limit, binds }) => [limit, " ", binds && renderBadge("", "Binding")]],
  [
    "",
    ({ balance, capacity }) =>
      createElement(
        "span",
        { class: "bar" },
        createElement("progress", {
          class: "released",
          max: capacity,
          value: Math.max(0, balance),
        }),
      ),
    "desktop-only",
  ],
  [
    "Balance",
    ({ balance, capacity }) => `${formatInteger(balance)} of ${formatInteger(capacity)}`,
    "number",
  ],
];

const renderLimitsCard = (tenantView) =>
  renderCard(
    "Limits",
    tenantView.override &&
      createElement(
        "span",
        { class: "detail" },
        `Override until ${formatDateTime(tenantView.override.untilMs)}, by ${tenantView.override.by}`,
      ),
    tenantView.limits.length
      ? renderTable(LIMIT_COLUMNS, tenantView.limits)
      : renderEmptyState(
          "No enforced limit",
          tenantView.heldBy === "blocked"
            ? "The policy is blocked."
            : "Its events pass without delay.",
        ),
  );

const SUBKEY_COLUMNS = [
  ["Subkey", ({ name }) => renderTenantName(name), "name"],
  ["Waiting", ({ waitingEvents }) => formatInteger(waitingEvents), "number"],
];

const renderSubkeysCard = ({ subkeys: subkeyReport }) =>
  subkeyReport &&
  renderCard(
    "Subkey limits",
    createElement(
      "span",
      { class: "detail" },
      `${formatCount(subkeyReport.waiting, "subkey")} with a backlog`,
    ),
    createElement("p", { class: "prose" }, subkeyReport.limits.join(" and ")),
    subkeyReport.waiting > 0 && renderTable(SUBKEY_COLUMNS, subkeyReport.largest),
  );

const renderShadowCard = ({ shadow: shadowReport, rates }) =>
  shadowReport &&
  renderCard(
    "Shadow mode",
    null,
    createElement(
      "p",
      { class: "prose" },
      createElement("strong", {}, shadowReport.limits.join(" and ")),
      ` would hold ${formatRate(rates?.wouldHold)}, with ${formatCount(shadowReport.waitingEvents, "event")} waiting for up to ${formatDuration(shadowReport.delayMs)}.`,
    ),
  );

export function mountTenantPage(main, query, refreshNow) {
  const name = query.get("name") ?? "";
  const [headerSection, topSection, bottomSection] = [
    createElement("div", { class: "title" }),
    createElement("div", { class: "stack" }),
    createElement("div", { class: "stack" }),
  ];
  const charts = createTrafficCharts();
  let points = [];
  const updateHeader = (tenantView) =>
    patchChildren(
      headerSection,
      createElement(
        "div",
        { class: "break-words" },
        createElement("h1", {}, renderTenantName(name)),
        createElement(
          "p",
          {},
          tenantView && [
            renderTenantBadges(tenantView),
            ` Policy ${tenantView.policy}${tenantView.plan ? `, plan ${tenantView.plan}` : ""}, partition ${tenantView.partition}`,
          ],
        ),
      ),
      renderTenantControls(name, tenantView, refreshNow),
    );
  main.append(headerSection);
  updateHeader();
  return async () => {
    const tenantView = await getJson("tenant", { tenant: name }).catch((error) => {
      updateHeader();
      throw error;
    });
    const atMs = Date.now();
    points = [
      ...points.filter((point) => point.atMs > atMs - CHART_SPAN_MS),
      {
        offered: 0,
        released: 0,
        refused: 0,
        ...tenantView.rates,
        waiting: tenantView.waitingEvents,
        atMs,
      },
    ];
    if (!topSection.isConnected) main.append(topSection, charts.element, bottomSection);
    updateHeader(tenantView);
    patchChildren(topSection, renderHoldBanner(tenantView), renderSummaryTiles(tenantView));
    charts.updateData(points, atMs, CHART_SPAN_MS);
    patchChildren(
      bottomSection,
      (tenantView.limits.length > 0 || !tenantView.subkeys) && renderLimitsCard(tenantView),
      renderSubkeysCard(tenantView),
      renderShadowCard(tenantView),
    );
  };
}
