// Starts the page: waits for the traces to be read, and ties the parts together.

import { showWholeJob, toggleFit } from "./actions.js";
import { leaveLoad, serverState, summariesOf, useLoad } from "./api.js";
import { NAMES, PARTS, swatch, useTheme } from "./colors.js";
import { followDetails, forgetDetails } from "./details.js";
import { followFinding, showDiagnosis } from "./diagnosis.js";
import { attempt, byId, control, make } from "./dom.js";
import { percent } from "./format.js";
import { listen, showKeys } from "./input.js";
import { followQuery, forgetQuery, listenToQuery } from "./query.js";
import { inferredOf, runs, useRuns } from "./runs.js";
import { refresh, startAfresh } from "./timeline.js";
import { change, flushUrl, followHistory, onChange, readUrl, view } from "./view.js";

const POLL_MS = 50;

/**
 * @param {ServerState} state
 * @param {(state: ServerState) => boolean} isDone
 */
async function waitFor(state, isDone) {
  while (!isDone(state) && !state.has_ended) {
    byId("stage").textContent = state.share ? `Reading the traces: pass ${state.scan}, ${percent(state.share)}` : "Reading the traces";
    if (state.share) byId("progress").setAttribute("value", String(state.share));
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    state = await serverState();
  }
  return state;
}

function showLegend() {
  const timeless = PARTS.filter((_, part) => !runs.some((run) => run.processes.some(({ budget, placed }) => budget[part] + placed[part] > 0)));
  const names = Object.keys(NAMES).filter((name) => !timeless.includes(name) || name === "io");
  byId("legend").replaceChildren(...names.map((name) => make("li", swatch(name), NAMES[name])), make("li", make("span.swatch.merged"), "merged spans"));
  if (runs.some((run) => run.processes.some(inferredOf))) byId("legend").append(make("li", make("span.swatch.hatched"), "inferred, at no certain time"));
}

/** @param {string} method As for serverState. */
async function load(method) {
  leaveLoad();
  byId("loading").hidden = false;
  byId("progress").removeAttribute("value");
  const state = await waitFor(await serverState(method), ({ is_ready }) => is_ready);
  if (!state.is_ready) {
    byId("stage").textContent = "The traces could not be read.";
    throw new Error(state.error ?? "");
  }
  const summaries = await summariesOf(state);
  // Nothing waits from here on, so that no number of the last reading meets the new one.
  flushUrl();
  useLoad(state.load);
  useRuns(summaries, state.names);
  byId("title").textContent = state.names[0].split("/").filter(Boolean).slice(-2).join("/");
  byId("title").title = state.names[0];
  document.title = `${byId("title").textContent} · pfw`;
  startAfresh();
  forgetQuery();
  forgetDetails();
  showLegend();
  readUrl();
  showDiagnosis(state);
  byId("loading").hidden = true;
  if (!state.has_ended) waitFor(state, () => false).then(showDiagnosis);
}

/** @param {string} method As for serverState. */
async function loadAlone(method) {
  control("reload").disabled = true;
  await load(method).finally(() => (control("reload").disabled = false));
}

/** @param {string} theme */
function setTheme(theme) {
  useTheme(theme);
  refresh();
}

function listenToButtons() {
  byId("sort").onchange = () => change({ sort: control("sort").value, scroll: 0 });
  byId("fit").onclick = toggleFit;
  byId("whole").onclick = showWholeJob;
  byId("help").onclick = showKeys;
  byId("theme").onclick = () => {
    localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    setTheme(localStorage.theme);
  };
}

function followControls() {
  control("sort").value = view.sort;
  byId("fit").setAttribute("aria-pressed", String(view.fit));
}

setTheme(localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
[followQuery, followDetails, followFinding, followControls, refresh].forEach(onChange);
byId("reload").onclick = () => attempt(() => loadAlone("POST"));
attempt(async () => {
  await loadAlone("GET");
  listen();
  listenToQuery();
  listenToButtons();
  followHistory();
  new ResizeObserver(refresh).observe(byId("scroller"));
});
