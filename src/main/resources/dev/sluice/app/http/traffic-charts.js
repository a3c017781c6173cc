// The rate chart and the backlog chart, for the overview and the tenant page.
import { createLineChart } from "./chart.js";
import { createElement } from "./dom.js";
import { formatInteger, formatRate } from "./format.js";

export function createTrafficCharts() {
  const lines = [
    { key: "offered", label: "Offered" },
    { key: "released", label: "Released" },
    { key: "refused", label: "Refused" },
  ];
  const charts = [
    createLineChart("Events per second", lines, formatRate),
    createLineChart("Backlog", [{ key: "waiting", label: "Waiting" }], formatInteger),
  ];
  return {
    element: createElement(
      "div",
      { class: "columns" },
      charts.map(({ element }) => element),
    ),
    updateData(points, endMs, spanMs) {
      for (const lineChart of charts) lineChart.updateData(points, endMs, spanMs);
    },
  };
}
