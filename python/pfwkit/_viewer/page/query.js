// The query box.

import { goToMatch } from "./actions.js";
import { ask } from "./api.js";
import { attempt, byId, control, isWithdrawn, latestOnly, showProblem } from "./dom.js";
import { counted } from "./format.js";
import { runs } from "./runs.js";
import { stage } from "./stage.js";
import { refresh } from "./timeline.js";
import { change, view } from "./view.js";

const nextSignal = latestOnly();

/** @type {string | null} */
let asked = null;

/** Settles once the matches of the view's query are known. */
export let searching = Promise.resolve();

/** Whether the server gave no answer for the view's query, which Enter then asks again. */
let hasFailed = false;

/**
 * @param {string} query Empty if none is in force.
 * @param {{matches: number, processes: number[]}[]} found By run.
 */
function useMatches(query, found) {
  stage.query = query;
  runs.forEach((run, i) => (run.matched = query ? new Set(found[i].processes) : null));
  const [own, baseline] = query ? found.map(({ matches }) => counted(matches, "match", "matches")) : [];
  byId("matches").textContent = baseline ? `${own}; baseline ${baseline}` : own ?? "";
  control("next").disabled = control("previous").disabled = !found.some(({ matches }) => matches);
  refresh();
}

/** @param {string} query */
async function search(query) {
  const signal = nextSignal();
  hasFailed = false;
  control("query").value = query;
  control("query").setAttribute("aria-invalid", "false");
  byId("matches").textContent = query && "searching…";
  showProblem("");
  /** @type {{matches: number, processes: number[], messages: string[], mistake?: string}[]} */
  let found = [];
  try {
    if (query) found = await Promise.all(runs.map((run) => ask(run.number, "matches", { query }, signal)));
  } catch (error) {
    if (!isWithdrawn(error)) {
      hasFailed = true;
      useMatches("", []);
    }
    throw error;
  }
  const mistake = found.find((each) => each.mistake)?.mistake;
  useMatches(mistake ? "" : query, mistake ? [] : found);
  control("query").setAttribute("aria-invalid", String(Boolean(mistake)));
  showProblem(mistake ?? (query && !found.some(({ matches }) => matches) ? found[0].messages.join("\n") : ""));
}

export function followQuery() {
  control("mode").value = view.mode;
  if (view.query !== asked) searching = attempt(() => search((asked = view.query)));
}

export const forgetQuery = () => (asked = null);

export function listenToQuery() {
  const box = control("query");
  box.onkeydown = (event) => {
    if (event.key === "Escape") byId("scroller").focus();
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (box.value.trim() !== view.query) change({ query: box.value.trim(), finding: "" });
    else if (hasFailed) searching = attempt(() => search(view.query));
    else attempt(() => goToMatch(event.shiftKey ? "previous" : "next"));
  };
  byId("mode").onchange = () => change({ mode: control("mode").value });
  byId("next").onclick = () => attempt(() => goToMatch("next"));
  byId("previous").onclick = () => attempt(() => goToMatch("previous"));
}
