// The panel below the timeline: one span's record, or the totals of a range.

import { choosing, zoomToChosen } from "./actions.js";
import { ask, fetchAnswer } from "./api.js";
import { attempt, button, byId, isWithdrawn, latestOnly, make } from "./dom.js";
import { flameGraph } from "./flame.js";
import * as format from "./format.js";
import { runs, titleOf } from "./runs.js";
import { refresh } from "./timeline.js";
import { change, view } from "./view.js";

const MOST_ROWS = 50;
const nextSignal = latestOnly();
let shown = "";
let tab = "name";

/**
 * Returns the element for the content.
 * @param {string} title
 * @param {HTMLElement[]} buttons
 */
function frame(title, buttons) {
  const content = make("div.content", make("p.faint", "Reading…"));
  const close = button("button", () => change({ span: null, range: null }), "Close");
  byId("details").replaceChildren(make("div.bar", make("h2", title), ...buttons, button("button", zoomToChosen, "Zoom to it"), close), content);
  return content;
}

/** @param {[string, Node | string | null | undefined][]} pairs Those with no value are left out. */
const facts = (pairs) => make("table", ...pairs.flatMap(([name, value]) => (value ? [make("tr", make("th", name), make("td", value))] : [])));

/**
 * @param {ChosenSpan} chosen
 * @param {AbortSignal} signal
 */
async function showSpan(chosen, signal) {
  const { run: number, process, tid, name, cat, start: from, end: to, nth, lane } = chosen;
  const run = runs[number];
  const content = frame(name, []);
  /** @type {Span | null} */
  const span = await (lane < 0
    ? ask(number, "find", { process, tid: JSON.stringify(tid), name, cat, from, to, nth }, signal)
    : ask(number, "same", { lanes: [lane, nth], from, to }, signal));
  if (!span) return frame("That span is not in these traces", []).replaceChildren();
  if (lane < 0) {
    Object.assign(chosen, { lane: span.lane, nth: span.nth });
    shown = wanted();
    refresh();
  }
  const parameters = { lanes: [span.lane, span.nth], from, to };
  byId("spoken").textContent = `${span.name}, ${format.duration(span.end - span.start)}`;
  const parents = span.parents.map((parent) => button("button.link", () => change(choosing(run, { ...span, ...parent, nth: 0 })), parent.name));
  /** @param {{path?: string, bytes?: number, text: string}[]} [records] */
  const fill = (records) => {
    const { path, bytes } = records?.[0] ?? {};
    const table = facts([
      ["Category", span.cat],
      ["Start", format.exact(span.start)],
      ["Duration", format.exact(span.end - span.start)],
      ["Path", path],
      ["Bytes", typeof bytes === "number" ? `${format.count(bytes)} (${format.bytes(bytes)})` : null],
      ["Process", [titleOf(run.processes[span.process]), span.host, `pid ${span.pid}`].filter(Boolean).join(" · ")],
      ["Thread", span.track],
      ["Inside", parents.length ? make("span", ...parents) : null],
    ]);
    const note = !records ? "Reading the record…" : records.length > 1 ? "These records have the same thread, name and times:" : records.length ? "The record:" : "No single record has this span.";
    content.replaceChildren(make("div.columns", table, make("div", make("p.faint", note), ...(records ?? []).map(({ text }) => make("pre", text)))));
  };
  fill();
  fill(await ask(number, "records", parameters, signal));
}

/**
 * @param {Record<string, any>[]} rows
 * @param {string} by
 * @param {string} heading
 */
function totalsTable(rows, by, heading) {
  const lines = rows.slice(0, MOST_ROWS).map((row) => {
    const size = row.size_total ? format.bytes(row.size_total) : "";
    const time = row.dur_total === null ? "" : format.duration(row.dur_total * 1000);
    return make("tr", ...[String(row[by] ?? "(none)"), format.count(row.count), time, size].map((text) => make("td", text)));
  });
  const table = make("table.totals", make("tr", ...[heading, "Events", "Time", "Bytes"].map((text) => make("th", text))), ...lines);
  return !rows.length ? make("p", "No event is here.") : rows.length > MOST_ROWS ? make("div", table, make("p.faint", `These are the ${MOST_ROWS} with the most time.`)) : table;
}

/**
 * @param {number} run
 * @param {Record<string, any>} parameters
 */
async function download(run, parameters) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await fetchAnswer(run, "export", parameters)).blob());
  link.download = "range.json.gz";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * @param {number[]} range
 * @param {AbortSignal} signal
 */
async function showRange([run, from, to], signal) {
  const parameters = { from, to, query: view.mode === "filter" ? view.query : "" };
  const hasRanks = runs[run].processes.some(({ rank }) => rank !== null);
  /** @type {Record<string, string>} */
  const tabs = { name: "Call", path: "File", [hasRanks ? "rank" : "pid"]: hasRanks ? "Rank" : "Process", flame: "Flame graph" };
  tab = tab in tabs ? tab : "name";
  const buttons = Object.entries(tabs).map(([key, name]) => {
    const element = button("button", () => ((tab = key), followDetails()), name);
    element.setAttribute("aria-pressed", String(key === tab));
    return element;
  });
  const hadFocus = byId("details").contains(document.activeElement);
  const title = `${run ? "Baseline, " : ""}${format.duration(to - from)} from ${format.exact(from)}`;
  const content = frame(title, [...buttons, button("button", () => download(run, parameters), "Export for Perfetto")]);
  if (hadFocus) buttons[Object.keys(tabs).indexOf(tab)].focus();
  const found = await ask(run, tab === "flame" ? "flame" : "totals", { ...parameters, by: tab }, signal);
  const notes = [
    `Every ${parameters.query ? "match" : "event"} that overlaps the range counts whole: one that crosses an end is not clipped, and one that only touches it is left out.`,
    "Times are summed over all processes, and nested spans each count.",
  ];
  if (found.left_out) notes.push(`${format.counted(found.left_out, "short path")} are left out.`);
  content.replaceChildren(make("p.faint", notes.join(" ")), tab === "flame" ? flameGraph(found.paths) : totalsTable(found, tab, tabs[tab]));
}

/**
 * Puts the cause in place of the note that something is being read.
 * @param {Error} error
 */
function showFailure(error) {
  if (isWithdrawn(error)) return;
  const again = button("button", () => (forgetDetails(), followDetails()), "Try again");
  const note = make("p", `This could not be read: ${error.message} `, again);
  note.setAttribute("role", "alert");
  byId("details").querySelector(".content p.faint")?.replaceWith(note);
}

const wanted = () => JSON.stringify([view.span, view.range, view.range && [tab, view.mode === "filter" && view.query]]);

export function followDetails() {
  const { span, range } = view;
  if (wanted() === shown) return;
  shown = wanted();
  const signal = nextSignal();
  byId("details").hidden = !span && !range;
  if (span) attempt(() => showSpan(span, signal).catch(showFailure));
  else if (range) attempt(() => showRange(range, signal).catch(showFailure));
}

export const forgetDetails = () => (shown = "");
