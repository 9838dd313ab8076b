// What lies under the pointer, and the tooltip that says so.

import { barsOf, columnAt, sharesOf, valuesAt } from "./api.js";
import { NAMES, PARTS, UNTRACED_HINT, swatch } from "./colors.js";
import { byId, make } from "./dom.js";
import * as format from "./format.js";
import { inferredOf } from "./runs.js";
import { GUTTER, drawnOf, hasMatches, scale, stage } from "./stage.js";
import { view } from "./view.js";

const REACH = 3;

/**
 * The query of the spans that a row shows: under a filter, only the matches are there.
 * @param {Row} row
 */
export const shownQuery = (row) => (hasMatches(row) && view.mode === "filter" ? stage.query : "");

/**
 * The nearest bar within a few pixels.
 * @param {Row} row
 * @param {number} x
 */
export function barAt(row, x) {
  const axis = scale();
  /** @param {Bar} bar */
  const distance = (bar) => Math.max(axis.x(bar.start) - x, x - axis.x(bar.end), 0);
  const near = barsOf(drawnOf(row, shownQuery(row))).filter((bar) => distance(bar) <= REACH);
  return near.sort((a, b) => distance(a) - distance(b)).at(0);
}

/** @typedef {(Node | string)[][]} Lines */

/**
 * @param {number[]} amounts By part.
 * @param {(amount: number) => string} text
 * @returns {Lines}
 */
const partLines = (amounts, text) =>
  PARTS.flatMap((part, i) => (amounts[i] > 0 ? [[swatch(part), `${NAMES[part]} ${text(amounts[i])}`]] : []));

/** @type {(row: Row, x: number) => Lines} */
function aboutStrip(row, x) {
  const process = row.run.processes[row.process ?? 0];
  const lines = [[row.title], [[process.host, `pid ${process.pid}`, process.command].filter(Boolean).join(" · ")]];
  if (row.among && row.among > 1) lines.push([`The most unusual of ${row.among} processes on this line`]);
  const time = scale().time(x);
  const drawn = drawnOf(row);
  const column = drawn && x >= GUTTER && time >= process.start && time <= process.end ? columnAt(drawn, time) : -1;
  if (!drawn || column < 0) return [...lines, ["In its whole life:"], ...partLines(process.budget, format.duration)];
  const shares = [...sharesOf(drawn).subarray(column * PARTS.length, (column + 1) * PARTS.length)];
  shares[PARTS.length - 1] = 254 - shares.reduce((sum, share) => sum + share);
  const inferred = inferredOf(process);
  const guess = inferred ? [[`The diagnosis infers that ${format.percent(inferred.share)} of its untraced time is ${NAMES[PARTS[inferred.part]]}, but not when`]] : [];
  const hint = !inferred && shares[PARTS.length - 1] > 127 ? [[UNTRACED_HINT]] : [];
  return [...lines, ["Here:"], ...partLines(shares, (share) => format.percent(share / 255)), ...guess, ...hint];
}

/** @type {(row: Row, x: number) => Lines} */
function aboutBar(row, x) {
  const bar = barAt(row, x);
  if (!bar) return [];
  const label = row.kind === "spans" ? drawnOf(row, shownQuery(row))?.labels[bar.label] : undefined;
  const name = label ? label.name : `${row.title} ${bar.label}`;
  if (bar.count > 1)
    return [[`${format.counted(bar.count, label ? "span" : row.title)}, merged`], [`${format.duration(bar.busy)} in all; the longest is ${name}`], ["Zoom in to tell them apart"]];
  const kind = label ? [[swatch(label.class), [label.cat, NAMES[label.class]].filter(Boolean).join(" · ")]] : [];
  return [[name], [`${format.duration(bar.busy)}, from ${format.exact(bar.start)}`], ...kind];
}

/** @type {(row: Row, x: number) => Lines} */
function aboutValues(row, x) {
  const values = row.lanes.map((lane) => {
    const drawn = drawnOf(row, "", lane);
    const column = drawn ? columnAt(drawn, scale().time(x)) : -1;
    return drawn && column >= 0 ? valuesAt(drawn, column) : [NaN];
  });
  const [mean, least, most] = values[0];
  if (Number.isNaN(mean)) return [];
  if (row.kind === "counter")
    return [[row.title], [least === most ? format.figure(most) : `${format.figure(least)} to ${format.figure(most)}, mean ${format.figure(mean)}`]];
  const rates = ["read", "write"].map((name, i) => [swatch(name), `${name} ${format.bytes(values[i][0])}/s`]);
  return [["Bandwidth of the job"], ...rates, [`In steps of ${format.duration(row.run.bandwidth_step)}`]];
}

/** @type {(row: Row, x: number) => Lines} */
function aboutPath(row, x) {
  const seconds = scale().time(x) / 1e9;
  const step = row.run.diagnosis.critical_path.find(({ start_s, end_s }) => start_s <= seconds && seconds <= end_s);
  return step ? [[step.command ?? `pid ${step.pid}`], [`On the critical path for ${format.duration((step.end_s - step.start_s) * 1e9)}`]] : [];
}

/** @type {Partial<Record<Row["kind"], typeof aboutBar>>} */
const TELLERS = { strip: aboutStrip, spans: aboutBar, marks: aboutBar, counter: aboutValues, bandwidth: aboutValues, path: aboutPath };

/**
 * @param {Row | undefined} row
 * @param {MouseEvent} event
 */
export function showTooltip(row, event) {
  const x = event.offsetX;
  const lines = !row ? [] : x >= GUTTER || row.kind === "strip" ? TELLERS[row.kind]?.(row, x) ?? [] : row.track ? [[row.track.title]] : [];
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines.map((line) => make("div", ...line.map((part) => (typeof part === "string" ? part.slice(0, 300) : part)))));
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8), 0)}px`;
  tooltip.style.top = `${event.clientY + (event.clientY + tooltip.offsetHeight + 24 < innerHeight ? 16 : -tooltip.offsetHeight - 10)}px`;
  byId("tracks").style.cursor = row?.kind === "strip" || (row?.kind === "spans" && lines.length && x >= GUTTER) ? "pointer" : "";
}
