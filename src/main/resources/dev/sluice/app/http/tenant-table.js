// The table of tenants, in which each row links to the tenant's page.

import { renderBadge, renderTable } from "./components.js";
import { createElement } from "./dom.js";
import { formatDuration, formatInteger, formatRate } from "./format.js";

const HOLD_BADGES = {
  nothing: ["good", "Passing"],
  limit: ["warn", "Limited"],
  "retry-topic": ["warn", "In retry"],
  pause: ["info", "Paused"],
  "dead-letter": ["bad", "Paused by a dead letter"],
  blocked: ["bad", "Blocked"],
  purge: ["bad", "Purging"],
  cap: ["warn", "Capped"],
  breaker: ["bad", "Breaker open"],
  "send-back": ["info", "Sent back"],
};

export const getTenantUrl = (name) => `#/tenant?${new URLSearchParams({ name })}`;

export const renderTenantName = (name) =>
  name === "" ? createElement("em", {}, "no name (shared)") : createElement("bdi", {}, name);

export const renderTenantBadges = (tenant) => [
  renderBadge(...(HOLD_BADGES[tenant.heldBy] ?? ["warn", tenant.heldBy])),
  tenant.override && renderBadge("info", "Override"),
  tenant.shadow && renderBadge("", "Shadow"),
];

/** Draws the offered and the released rate as two bars, scaled to `maxRate`. */
function renderRateBars({ rates }, maxRate) {
  return createElement(
    "span",
    { class: "bar" },
    ["offered", "released"].map((rateName) =>
      createElement("progress", {
        class: rateName,
        max: maxRate,
        value: rates?.[rateName] ?? 0,
        "aria-hidden": "true",
      }),
    ),
  );
}

export function renderTenantTable(tenants) {
  const maxRate = Math.max(
    1,
    ...tenants.flatMap(({ rates }) => [rates?.offered ?? 0, rates?.released ?? 0]),
  );
  return renderTable(
    [
      [
        "Tenant",
        ({ name }) =>
          createElement("a", { href: getTenantUrl(name), title: name }, renderTenantName(name)),
        "name",
      ],
      ["State", renderTenantBadges, "state"],
      ["Policy", ({ policy }) => createElement("bdi", {}, policy), "name desktop-only"],
      ["", (tenant) => renderRateBars(tenant, maxRate), "desktop-only"],
      ["Offered", ({ rates }) => formatRate(rates?.offered), "number"],
      ["Released", ({ rates }) => formatRate(rates?.released), "number desktop-only"],
      ["Waiting", ({ waitingEvents }) => formatInteger(waitingEvents), "number"],
      [
        "Oldest",
        (tenant) => (tenant.waitingEvents ? formatDuration(tenant.oldestAgeMs) : "–"),
        "number desktop-only",
      ],
      [
        "Drains in",
        ({ drainMs }) => (drainMs == null ? "–" : formatDuration(drainMs)),
        "number desktop-only",
      ],
    ],
    tenants,
  );
}
