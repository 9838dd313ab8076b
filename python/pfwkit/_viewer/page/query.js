// The query box.

import { goToMatch } from "./actions.js";
import { ask } from "./api.js";
import { attempt, byId, control, latestOnly, showProblem } from "./dom.js";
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

/** @param {string} query */
async function search(query) {
  const signal = nextSignal();
  control("query").value = query;
  byId("matches").textContent = query && "searching…";
  showProblem("");
  /** @type {{matches: number, processes: number[], messages: string[], mistake?: string}[]} */
  const found = query ? await Promise.all(runs.map((run) => ask(run.number, "matches", { query }, signal))) : [];
  const mistake = found[0]?.mistake;
  stage.query = mistake ? "" : query;
  runs.forEach((run, i) => (run.matched = stage.query ? new Set(found[i].processes) : null));
  const [own, baseline] = stage.query ? found.map(({ matches }) => counted(matches, "match", "matches")) : [];
  byId("matches").textContent = baseline ? `${own}; baseline ${baseline}` : own ?? "";
  control("query").setAttribute("aria-invalid", String(Boolean(mistake)));
  control("next").disabled = control("previous").disabled = !stage.query || !found[0].matches;
  showProblem(mistake ?? (stage.query && !found[0].matches ? found[0].messages.join("\n") : ""));
  refresh();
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
    else attempt(() => goToMatch(event.shiftKey ? "previous" : "next"));
  };
  byId("mode").onchange = () => change({ mode: control("mode").value });
  byId("next").onclick = () => attempt(() => goToMatch("next"));
  byId("previous").onclick = () => attempt(() => goToMatch("previous"));
}
