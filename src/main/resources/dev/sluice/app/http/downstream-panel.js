// The overview's panel for the downstream's cap and circuit breaker.
import { createLineChart } from "./chart.js";
import { renderBadge, renderBanner, renderCard } from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { formatCompact, formatInteger, formatRate } from "./format.js";

const STATE_BADGES = {
  full: ["good", "Full rate"],
  "warming-up": ["info", "Warming up"],
  adapted: ["warn", "Adapted"],
  "breaker-open": ["bad", "Breaker open"],
};

export const renderDownstreamBanners = (downstream) => [
  downstream?.state === "breaker-open" &&
    renderBanner("bad", "The breaker is open. Events wait until the downstream recovers."),
  downstream?.signalMissing &&
    renderBanner("warn", "The downstream's health is unknown, so the cap will not rise."),
];

function renderDownstreamDetails({ cap, maxCap, cost, used, share, lag, load }) {
  const rows = [
    ["Cap", cap != null && formatRate(cap) + (maxCap > cap ? ` of ${formatRate(maxCap)}` : "")],
    ["In use", formatRate(used)],
    ["Cost", cost !== "events" && cost],
    ["Share at weight 1", share == null ? "Not contended" : formatRate(share)],
    ["Consumer lag", lag != null && formatInteger(lag)],
    ["Query", load != null && formatCompact(load)],
  ];
  return createElement(
    "dl",
    { class: "properties" },
    rows.map(
      ([name, value]) =>
        value &&
        createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)),
    ),
  );
}

export function createDownstreamPanel() {
  const lines = [
    { key: "capUsed", label: "In use" },
    { key: "cap", label: "Cap" },
  ];
  const capChart = createLineChart("Downstream cap", lines, formatRate);
  const detailsElement = createElement("div", { class: "stretch" });
  const element = createElement(
    "div",
    { class: "columns", hidden: true },
    capChart.element,
    detailsElement,
  );
  return {
    element,
    /** Keeps the previous values if `downstream` is null, as it is during a coordinator failover. */
    updateData(downstream, points, endMs, spanMs) {
      if (!downstream) return;
      element.hidden = false;
      capChart.updateData(
        points.filter((point) => point.capUsed != null),
        endMs,
        spanMs,
      );
      patchChildren(
        detailsElement,
        renderCard(
          "Downstream",
          renderBadge(...STATE_BADGES[downstream.state]),
          renderDownstreamDetails(downstream),
        ),
      );
    },
  };
}
