// What the mouse, the keys and the buttons ask for.

import { ask, barsOf } from "./api.js";
import { byId } from "./dom.js";
import { shownQuery } from "./hover.js";
import { extent, keysToOpen, runs } from "./runs.js";
import { drawnOf, stage } from "./stage.js";
import { reveal } from "./timeline.js";
import { around, change, view } from "./view.js";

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
  const [start, end] = view.span?.slice(2) ?? view.range?.slice(1) ?? [];
  if (start !== undefined) change(around(start, end));
}

/**
 * The part of the view that chooses a span.
 * @param {Run} run
 * @param {PlacedSpan} span
 */
export const choosing = (run, span) => ({ span: [run.number, span.lane, span.start, span.end], range: null });

/**
 * @param {Row} row
 * @param {Bar | undefined} bar
 */
export async function chooseBar(row, bar) {
  if (!bar) return change({ span: null, range: null });
  if (bar.count === 1) return change({ span: [row.run.number, row.lanes[0], bar.start, bar.end], range: null });
  const parameters = { lanes: row.lanes[0], from: bar.start, to: bar.end, query: shownQuery(row) };
  change(choosing(row.run, await ask(row.run.number, "span", parameters)));
}

/**
 * @param {Row} row
 * @param {number} step 0 for the longest that is shown, and else 1 or -1 from the chosen one.
 */
export function chooseInRow(row, step) {
  const bars = barsOf(drawnOf(row, shownQuery(row)));
  const chosen = view.span?.[0] === row.run.number && view.span[1] === row.lanes[0] ? view.span[2] : null;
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
export function goTo(run, span) {
  const width = view.to - view.from;
  const length = span.end - span.start;
  const middle = (span.start + span.end) / 2;
  const fits = length <= width && Math.max(length, 1000) * 400 >= width;
  const isInSight = fits && span.start >= view.from && span.end <= view.to;
  const window = isInSight ? {} : fits ? { from: middle - width / 2, to: middle + width / 2 } : around(span.start, span.end, length > width ? 0.15 : 10);
  change({ ...window, ...choosing(run, span), open: [...new Set([...view.open, ...keysToOpen(run, span.process)])] });
  reveal((row) => row.run === run && row.kind === "spans" && row.lanes[0] === span.lane);
}

/** @param {"next" | "previous"} question After the last match comes the first. */
export async function goToMatch(question) {
  if (!stage.query) return;
  const run = runs[view.span?.[0] ?? 0];
  const far = question === "next" ? -(2 ** 53) : 2 ** 53;
  const starts = [view.span ? view.span.slice(1, 3) : [0, question === "next" ? view.from : view.to], [0, far]];
  for (const [lanes, from] of starts) {
    const span = await ask(run.number, question, { lanes, from, to: from, query: stage.query });
    if (span) return goTo(run, span);
  }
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
