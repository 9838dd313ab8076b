// The verdict and the findings, beside the timeline.

import { NAMES, PARTS, UNTRACED_HINT, swatch } from "./colors.js";
import { button, byId, make } from "./dom.js";
import { counted, duration, percent } from "./format.js";
import { searching } from "./query.js";
import { keysToOpen, placesOf, runs } from "./runs.js";
import { stage } from "./stage.js";
import { reveal } from "./timeline.js";
import { amend, change, view } from "./view.js";
import { worstMoment } from "./worst.js";

const MOST_OPENED = 3;
const MOST_ROWS_LEFT_OPEN = 24;

/** @param {Finding} finding */
async function showFinding(finding) {
  if (view.finding === finding.rule) return change({ finding: "", query: "" });
  const [run] = runs;
  const culprits = placesOf(run, finding.processes);
  change({ finding: finding.rule, query: finding.query ?? "", mode: "highlight", span: null, range: null });
  await searching;
  const window = await worstMoment(run, finding, culprits, stage.query);
  if (view.finding !== finding.rule) return;
  const shown = culprits.slice(0, view.fit ? 1 : MOST_OPENED);
  const workers = shown.length ? run.workers[shown[0]].slice(0, MOST_OPENED) : [];
  const isSmall = stage.rows.length <= MOST_ROWS_LEFT_OPEN;
  const kept = view.open.filter((key) => isSmall || !key.startsWith("0."));
  const own = [...shown, ...workers].flatMap((place) => keysToOpen(run, place));
  amend({ ...window, open: shown.length ? [...new Set([...own, ...kept])] : view.open });
  reveal((row) => row.run === run && row.process === shown[0]);
}

/** @param {Run} run */
function budgetOf(run) {
  const budget = run.diagnosis.time_budget;
  const parts = PARTS.filter((part) => budget?.[`${part}_s`] > 0);
  const pieces = parts.map((part) => {
    const piece = make("span");
    piece.style.cssText = `flex: ${budget[`${part}_s`] / budget.total_s}; background: var(--${part})`;
    return piece;
  });
  const lines = parts.map((part) =>
    make("li", swatch(part), NAMES[part], make("span", `${duration(budget[`${part}_s`] * 1e9)} · ${percent(budget[`${part}_s`] / budget.total_s)}`)),
  );
  const notes = [];
  if (budget?.basis === "critical_path") notes.push("These times are along the critical path.");
  else if (parts.length && run.processes.filter(({ role }) => role === "rank").length > 1)
    notes.push("These times are means over the ranks. A finding's time is the most on any one rank, so it can be larger.");
  if (budget?.untraced_s > budget?.total_s / 2) notes.push(UNTRACED_HINT);
  return [make("div.budget", ...pieces), make("ul.parts", ...lines), ...notes.map((note) => make("p.faint", note))];
}

/**
 * @param {Finding} finding
 * @param {ServerState["comparison"]} comparison
 */
function card(finding, comparison) {
  const stake = finding.stake_s === null ? "" : `${duration(finding.stake_s * 1e9)} · ${percent(finding.share_of_job ?? 0)}`;
  const before = comparison?.changes.find(({ rule }) => rule === finding.rule);
  const trend = before?.status === "new" ? "new" : before?.trend;
  const element = button(
    `button.finding.${finding.severity}`,
    () => showFinding(finding),
    make("span.head", make("span", finding.title), make("span", [finding.severity, stake, trend].filter(Boolean).join(" · "))),
    make("span", finding.summary),
    make("span.advice", finding.advice),
  );
  element.dataset.rule = finding.rule;
  return element;
}

/** @param {ServerState} state */
function caveatsOf(state) {
  const ofRuns = runs.flatMap((run) => {
    const texts = run.diagnosis.analysis.health.map(({ message }) => message);
    if (run.too_deep) texts.push(`${counted(run.too_deep, "span")} are nested too deeply to be drawn.`);
    return texts.map((text) => (run.number ? `Baseline: ${text}` : text));
  });
  return [...(state.comparison?.baseline_warnings ?? []), ...ofRuns, ...state.messages, ...(state.error ? [state.error] : [])];
}

/** @param {ServerState} state */
export function showDiagnosis(state) {
  const [run, baseline] = runs;
  const { headline, summary, findings, analysis } = run.diagnosis;
  const { comparison } = state;
  const cut = headline.search(/[:.] /) + 1 || headline.length;
  const rest = headline.slice(cut).trim();
  const size = [counted(analysis.events, "event"), counted(run.processes.length, "process", "processes"), counted(analysis.hosts, "host")];
  const gone = comparison?.changes.filter(({ status }) => status === "gone") ?? [];
  /** @type {(title: string, elements: HTMLElement[]) => HTMLElement[]} */
  const section = (title, elements) => (elements.length ? [make("h3", title), ...elements] : []);
  byId("diagnosis").replaceChildren(
    ...(baseline ? [make("h2", comparison?.speedup_headline ?? (state.has_ended ? "" : "Comparing…"))] : []),
    make("h2", headline.slice(0, cut).replace(/:$/, "")),
    make("p", rest.charAt(0).toUpperCase() + rest.slice(1)),
    ...budgetOf(run),
    make("p", summary),
    make("p.faint", size.join(" · ")),
    ...section("Findings: click one to see it", findings.map((finding) => card(finding, comparison))),
    ...section("Gone since the baseline", gone.map(({ title }) => make("p", title))),
    ...section("Baseline", baseline ? [make("p", baseline.diagnosis.headline), ...budgetOf(baseline)] : []),
    ...section("About the traces", caveatsOf(state).map((text) => make("p.caveat", text))),
  );
  followFinding();
}

export function followFinding() {
  for (const element of byId("diagnosis").querySelectorAll("button"))
    element.setAttribute("aria-pressed", String(element.dataset.rule === view.finding));
}
