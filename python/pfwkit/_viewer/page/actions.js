// What the mouse, the keys and the buttons ask for.

import { ask, barsOf } from "./api.js";
import { byId, latestOnly } from "./dom.js";
import { shownQuery } from "./hover.js";
import { searching } from "./query.js";
import { extent, keysToOpen, runs } from "./runs.js";
import { drawnOf, stage } from "./stage.js";
import { reveal } from "./timeline.js";
import { around, change, view } from "./view.js";

const nextSignal = latestOnly();

/** @param {Row} row */
export function toggle(row) {
  const key = `${row.run.number}.${row.process}`;
  change({ open: row.isOpen ? view.open.filter((each) => each !== key) : [...view.open, key] });
}

export const toggleFit = () => change({ fit: !view.fit, open: view.fit ? view.open : [], scroll: 0 });

export function showWholeJob() {
  const [from, to] = extent();
  change({ from, to });
}

export function zoomToChosen() {
  const [start, end] = view.span ? [view.span.start, view.span.end] : view.range?.slice(1) ?? [];
  if (start !== undefined) change(around(start, end));
}

/**
 * The part of the view that chooses a span.
 * @param {Run} run
 * @param {Span} span
 */
export const choosing = (run, { process, tid, name, cat, start, end, nth, lane }) => ({
  span: { run: run.number, process, tid, name, cat, start, end, nth, lane },
  range: null,
});

/**
 * @param {Row} row
 * @param {Bar | undefined} bar
 */
export async function chooseBar(row, bar) {
  if (!bar) return change({ span: null, range: null });
  const parameters = { lanes: row.lanes[0], from: bar.start, to: bar.end, query: shownQuery(row) };
  const span = await ask(row.run.number, bar.count === 1 ? "same" : "span", parameters, nextSignal());
  if (span) change(choosing(row.run, span));
}

/**
 * @param {Row} row
 * @param {number} step 0 for the longest that is shown, and else 1 or -1 from the chosen one.
 */
export function chooseInRow(row, step) {
  const bars = barsOf(drawnOf(row, shownQuery(row)));
  const chosen = view.span?.run === row.run.number && view.span.lane === row.lanes[0] ? view.span.start : null;
  const bar = !step
    ? bars.sort((a, b) => b.busy - a.busy)[0]
    : step > 0
      ? bars.find(({ start }) => chosen === null || start > chosen)
      : bars.reverse().find(({ start, end }) => chosen === null || (start < chosen && end <= chosen + 1000));
  return bar && chooseBar(row, bar);
}

/**
 * Opens a span's process, brings it into sight and chooses it.
 * @param {Run} run
 * @param {Span} span
 */
function goTo(run, span) {
  const width = view.to - view.from;
  const length = span.end - span.start;
  const middle = (span.start + span.end) / 2;
  const fits = length <= width && Math.max(length, 1000) * 400 >= width;
  const isInSight = fits && span.start >= view.from && span.end <= view.to;
  const window = isInSight ? {} : fits ? { from: middle - width / 2, to: middle + width / 2 } : around(span.start, span.end, length > width ? 0.15 : 10);
  change({ ...window, ...choosing(run, span), open: [...new Set([...view.open, ...keysToOpen(run, span.process)])] });
  reveal((row) => row.run === run && row.kind === "spans" && row.lanes[0] === span.lane);
}

/**
 * After the run's last match comes the baseline's first, and after the last of all the very first.
 * @param {"next" | "previous"} question
 * @param {string} query
 */
async function stepToMatch(question, query) {
  await searching;
  if (!query || stage.query !== query) return;
  const { span } = view;
  const here = span ? { lanes: [Math.max(span.lane, 0), span.nth], from: span.start } : { lanes: 0, from: question === "next" ? view.from : view.to };
  const far = { lanes: 0, from: question === "next" ? -(2 ** 53) : 2 ** 53 };
  for (let i = 0; i <= runs.length; i++) {
    const run = runs[((span?.run ?? 0) + i) % runs.length];
    const { lanes, from } = i ? far : here;
    const found = await ask(run.number, question, { lanes, from, to: from, query });
    if (found) return goTo(run, found);
  }
}

let stepping = Promise.resolve();

/**
 * Each step waits for the search and for the steps before it, so that no key is lost.
 * @param {"next" | "previous"} question
 */
export function goToMatch(question) {
  const { query } = view;
  const step = () => stepToMatch(question, query);
  return (stepping = stepping.then(step, step));
}

/** @param {number} step */
export function moveFocus(step) {
  const first = stage.rows.findIndex((row) => row.top >= view.scroll);
  stage.focus = stage.focus < 0 ? first : Math.min(Math.max(stage.focus + step, 0), stage.rows.length - 1);
  const row = stage.rows[stage.focus];
  const state = row.kind === "strip" ? (row.isOpen ? ", open" : ", closed") : row.track ? `, depth ${row.lanes[0] - row.track.first_lane}` : "";
  byId("spoken").textContent = (row.track?.title ?? row.title) + state;
  reveal((each) => each === row);
}
