// Mounts the page that the URL fragment selects, and refreshes it every second while the tab is
// visible.
import { hasToken, storeToken } from "./api.js";
import { renderBanner, renderInputField } from "./components.js";
import { createElement, patchChildren } from "./dom.js";
import { formatSentence, formatTime } from "./format.js";
import { mountOverviewPage } from "./overview-page.js";
import { mountPoliciesPage } from "./policies-page.js";
import { mountTenantListPage } from "./tenant-list-page.js";
import { mountTenantPage } from "./tenant-page.js";

const REFRESH_INTERVAL_MS = 1000;
const PAGES_BY_PATH = new Map([
  ["/tenants", mountTenantListPage],
  ["/tenant", mountTenantPage],
  ["/policies", mountPoliciesPage],
]);
let wakeRefreshLoop = () => {};

function showConnectionStatus(main, error, lastResponseMs) {
  const statusElement = document.getElementById("status");
  statusElement.className = `status ${error ? "bad" : "good"}`;
  patchChildren(statusElement, error ? "Disconnected" : "Live");
  main.classList.toggle("stale", Boolean(error));
  const staleNotice = lastResponseMs
    ? ` The data shown is from ${formatTime(lastResponseMs)}.`
    : "";
  patchChildren(
    document.getElementById("error"),
    error &&
      renderBanner(
        "bad",
        createElement("strong", {}, formatSentence(error.message)),
        `${staleNotice} Retrying…`,
      ),
  );
}

function showLoginForm(main) {
  const onsubmit = (event) => {
    event.preventDefault();
    storeToken(event.target.token.value.trim());
    openPage();
  };
  patchChildren(document.getElementById("status"), "Locked");
  patchChildren(document.getElementById("error"));
  main.classList.remove("stale");
  main.replaceChildren(
    createElement(
      "form",
      { class: "card login", onsubmit },
      createElement("h1", {}, "This instance requires a token"),
      createElement(
        "p",
        {},
        "Enter the value of SLUICE_HTTP_TOKEN. It is stored for this tab only.",
      ),
      hasToken() && renderBanner("bad", "That token is wrong."),
      renderInputField("Token", {
        name: "token",
        type: "password",
        required: true,
        pattern: " *[!-~]+ *",
      }),
      createElement("button", { class: "primary" }, "Open the console"),
    ),
  );
  main.querySelector("input").focus();
}

async function openPage() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const mountPage = PAGES_BY_PATH.get(path) ?? mountOverviewPage;
  const main = createElement("main");
  document.querySelector("main").replaceWith(main);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const sectionHash =
    mountPage === mountOverviewPage
      ? "#/"
      : `#${mountPage === mountTenantPage ? "/tenants" : path}`;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === sectionHash ? "page" : null;

  let isRefreshRequested = false;
  const refreshPage = mountPage(main, new URLSearchParams(query), () => {
    isRefreshRequested = true;
    wakeRefreshLoop();
  });
  let lastResponseMs;
  while (main.isConnected) {
    isRefreshRequested = false;
    const error =
      document.hidden && lastResponseMs
        ? undefined
        : await refreshPage().then(
            () => null,
            (caught) => caught,
          );
    if (!main.isConnected) return;
    if (error?.status === 401) return showLoginForm(main);
    if (error === null) lastResponseMs = Date.now();
    if (error !== undefined) showConnectionStatus(main, error, lastResponseMs);
    await new Promise((resolve) => {
      wakeRefreshLoop = resolve;
      setTimeout(resolve, isRefreshRequested ? 0 : REFRESH_INTERVAL_MS);
    });
  }
}

window.onhashchange = openPage;
document.onvisibilitychange = () => wakeRefreshLoop();
openPage();
