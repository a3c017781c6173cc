// The overview page: traffic, backlog, heaviest tenants and instances of the deployment.
import { getJson } from "./api.js";
import {
  renderBadge,
  renderBanner,
  renderCard,
  renderCoverageWarning,
  renderEmptyState,
  renderTable,
  renderTile,
  renderToggleGroup,
} from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { createDownstreamPanel, renderDownstreamBanners } from "./downstream-panel.js";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatInteger,
  formatRate,
  formatSentence,
} from "./format.js";
import { renderTenantTable } from "./tenant-table.js";
import { createTrafficCharts } from "./traffic-charts.js";

const TIME_RANGES = [
  [60, "1 min"],
  [300, "5 min"],
  [900, "15 min"],
  [3600, "1 h"],
];
let seconds = 300;

function renderSummaryTiles({ current, totals, oldestAgeMs, inputLag }) {
  return createElement(
    "div",
    { class: "tiles" },
    renderTile(
      "Offered",
      formatRate(current.offered),
      inputLag == null ? "Input lag unknown" : `${formatInteger(inputLag)} unread in the input`,
    ),
    renderTile("Released", formatRate(current.released), "To the output"),
    renderTile(
      "Waiting",
      formatInteger(totals.waitingEvents),
      `${formatCount(totals.waitingTenants, "tenant")}, ${formatBytes(totals.waitingBytes)}`,
    ),
    renderTile(
      "Oldest waiting",
      totals.waitingEvents ? formatDuration(oldestAgeMs) : "–",
      totals.waitingEvents ? "Since Sluice read it" : "No backlog",
    ),
    renderTile(
      "Refused",
      formatRate(current.refused),
      `${formatInteger(totals.deadLettered)} dead letters, ${formatInteger(totals.dropped)} dropped`,
      current.refused > 0 ? "bad" : "",
    ),
  );
}

function renderInstanceState({ silence, ready }) {
  if (silence) return renderBadge("bad", "No response");
  return ready ? renderBadge("good", "Ready") : renderBadge("warn", "Not ready");
}

const INSTANCE_COLUMNS = [
  ["Address", ({ address, id }) => address || id],
  ["State", renderInstanceState],
  ["Partitions", ({ partitions }) => partitions.join(", ") || "–", "name"],
  [
    "Policies",
    ({ policyVersion }) => (policyVersion ? `Version ${policyVersion}` : "–"),
    "number desktop-only",
  ],
];

export function mountOverviewPage(main, _query, refreshNow) {
  const [topSection, bottomSection] = [
    createElement("div", { class: "stack" }),
    createElement("div", { class: "stack" }),
  ];
  const charts = createTrafficCharts();
  const downstreamPanel = createDownstreamPanel();
  const selectTimeRange = (selectedValue) => {
    seconds = selectedValue;
    refreshNow();
  };
  return async () => {
    const overviewData = await getJson("overview", { seconds });
    const { points, stepMs } = overviewData.series;
    const routes = Object.entries(overviewData.topics)
      .map(([input, output]) => `${input} → ${output}`)
      .join(", ");
    if (!topSection.isConnected)
      main.append(topSection, charts.element, downstreamPanel.element, bottomSection);
    document.title = `${overviewData.deployment} · Sluice`;
    patchChildren(
      topSection,
      createElement(
        "div",
        { class: "title" },
        createElement(
          "div",
          {},
          createElement("h1", {}, overviewData.deployment),
          createElement("p", {}, routes),
        ),
        renderToggleGroup(TIME_RANGES, seconds, selectTimeRange),
      ),
      renderCoverageWarning(overviewData.coverage),
      overviewData.problems.map((problem) => renderBanner("bad", formatSentence(problem))),
      renderDownstreamBanners(overviewData.downstream),
      overviewData.totals.lost > 0 &&
        renderBanner(
          "bad",
          `${formatCount(overviewData.totals.lost, "event")} lost from the retry topic since the first start.`,
        ),
      overviewData.pausedTenants > 0 &&
        renderBanner(
          "info",
          createElement(
            "a",
            { href: "#/tenants?view=paused" },
            `${formatCount(overviewData.pausedTenants, "tenant")} paused`,
          ),
        ),
      renderSummaryTiles(overviewData),
    );
    const timestampedPoints = points.map((point, index) => ({
      ...point,
      atMs: overviewData.timeMs - (points.length - 1 - index) * stepMs,
    }));
    charts.updateData(timestampedPoints, overviewData.timeMs, 1000 * seconds);
    downstreamPanel.updateData(
      overviewData.downstream,
      timestampedPoints,
      overviewData.timeMs,
      1000 * seconds,
    );
    patchChildren(
      bottomSection,
      renderCard(
        "Heaviest tenants",
        createElement("a", { href: "#/tenants" }, "All tenants"),
        overviewData.heaviest.length
          ? renderTenantTable(overviewData.heaviest)
          : renderEmptyState(
              "No traffic",
              `Tenants appear here as their events arrive on ${Object.keys(overviewData.topics).join(", ")}.`,
            ),
      ),
      renderCard("Instances", null, renderTable(INSTANCE_COLUMNS, overviewData.instances)),
    );
  };
}
