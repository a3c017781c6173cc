// A line chart over time, whose legend shows the values of the hovered point.
import { createElement, createSvgElement, patchChildren } from "./dom.js";
import { formatCompact, formatTime } from "./format.js";

const HEIGHT = 200;
const MIN_SPAN_MS = 30_000;
const MARGIN = { left: 44, right: 8, top: 10, bottom: 24 };
const TICK_INTERVALS_SECONDS = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];

/** Returns a y-axis maximum of at least `maxValue` whose quarters are round numbers. */
function computeAxisMax(maxValue) {
  const quarter = Math.max(maxValue, 4) / 4;
  const unit = 10 ** Math.floor(Math.log10(quarter));
  return 4 * unit * [1, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= quarter);
}

/** Each of `lines` has a `label`, and a `key` that names the point property to plot. */
export function createLineChart(title, lines, formatValue) {
  const legend = createElement("div", { class: "legend" });
  const plot = createElement("div", { class: "plot" });
  const element = createElement(
    "section",
    { class: "card" },
    createElement("div", { class: "card-head" }, createElement("h2", {}, title), legend),
    plot,
  );
  let data = { points: [], endMs: Date.now(), spanMs: MIN_SPAN_MS };
  let pointerX = null;

  function drawChart() {
    const { points, endMs, spanMs } = data;
    const rightX = Math.max(plot.clientWidth, 200) - MARGIN.right;
    const baselineY = HEIGHT - MARGIN.bottom;
    const axisMax = computeAxisMax(
      Math.max(0, ...points.flatMap((point) => lines.map(({ key }) => point[key]))),
    );
    const scaleX = (atMs) => rightX - ((rightX - MARGIN.left) * (endMs - atMs)) / spanMs;
    const scaleY = (value) => baselineY - ((baselineY - MARGIN.top) * value) / axisMax;
    const getPointerDistance = (point) => Math.abs(scaleX(point.atMs) - pointerX);
    const hoveredPoint =
      pointerX === null
        ? undefined
        : points.toSorted((a, b) => getPointerDistance(a) - getPointerDistance(b))[0];
    const markedPoint = hoveredPoint ?? points.at(-1);

    const gridLines = [0, 1, 2, 3, 4]
      .map((quarter) => (axisMax * quarter) / 4)
      .map((value) => [
        createSvgElement("line", {
          class: "grid",
          x1: MARGIN.left,
          x2: rightX,
          y1: scaleY(value),
          y2: scaleY(value),
        }),
        createSvgElement(
          "text",
          { x: MARGIN.left - 8, y: scaleY(value) + 4, "text-anchor": "end" },
          formatCompact(value),
        ),
      ]);
    const tickIntervalMs =
      1000 *
      (TICK_INTERVALS_SECONDS.find((step) => scaleX(endMs) - scaleX(endMs - 1000 * step) > 80) ??
        3600);
    const timeLabels = [];
    for (
      let atMs = Math.floor(endMs / tickIntervalMs) * tickIntervalMs;
      atMs > endMs - spanMs;
      atMs -= tickIntervalMs
    ) {
      if (scaleX(atMs) < rightX - 20)
        timeLabels.push(
          createSvgElement(
            "text",
            { x: scaleX(atMs), y: HEIGHT - 5, "text-anchor": "middle" },
            formatTime(atMs).slice(0, tickIntervalMs < 60_000 ? 8 : 5),
          ),
        );
    }
    const curves = lines
      .filter(
        ({ key }, index) =>
          points.length > 1 && (index === 0 || points.some((point) => point[key] > 0)),
      )
      .map(({ key }) => {
        const path = points
          .map((point) => `${scaleX(point.atMs).toFixed(1)},${scaleY(point[key]).toFixed(1)}`)
          .join("L");
        return createSvgElement(
          "g",
          { class: key },
          createSvgElement("path", {
            class: "area",
            d: `M${scaleX(points[0].atMs)},${baselineY}L${path}V${baselineY}Z`,
          }),
          createSvgElement("path", { class: "line", d: `M${path}` }),
          createSvgElement("circle", {
            cx: scaleX(markedPoint.atMs),
            cy: scaleY(markedPoint[key]),
            r: 3,
          }),
        );
      });
    const crosshair =
      hoveredPoint &&
      createSvgElement("line", {
        class: "crosshair",
        x1: scaleX(hoveredPoint.atMs),
        x2: scaleX(hoveredPoint.atMs),
        y1: MARGIN.top,
        y2: baselineY,
      });
    patchChildren(
      plot,
      createSvgElement(
        "svg",
        { height: HEIGHT, role: "img", "aria-label": title },
        gridLines,
        createSvgElement("g", {}, timeLabels),
        curves,
        crosshair,
      ),
    );
    patchChildren(
      legend,
      hoveredPoint && createElement("span", {}, formatTime(hoveredPoint.atMs)),
      lines.map(({ key, label }) =>
        createElement(
          "span",
          { class: key },
          createElement("i"),
          label,
          hoveredPoint && createElement("b", {}, formatValue(hoveredPoint[key])),
        ),
      ),
    );
  }

  plot.onpointermove = (event) => {
    pointerX = event.clientX - plot.getBoundingClientRect().left;
    drawChart();
  };
  plot.onpointerleave = () => {
    pointerX = null;
    drawChart();
  };
  new ResizeObserver(drawChart).observe(plot);
  return {
    element,
    /** Each point has its timestamp in `atMs`. The x-axis shrinks to the range of the points. */
    updateData(allPoints, endMs, maxSpanMs) {
      const points = allPoints.filter((point) => point.atMs >= endMs - maxSpanMs);
      const coveredMs = endMs - (points[0]?.atMs ?? endMs);
      data = { points, endMs, spanMs: Math.max(MIN_SPAN_MS, coveredMs) };
      drawChart();
    },
  };
}
