// Paints the rows and their titles.

import { barsOf, valuesAt } from "./api.js";
import { PARTS, color, inkOn } from "./colors.js";
import { byId, contextOf } from "./dom.js";
import * as format from "./format.js";
import { GUTTER, drawnOf, hasMatches, isThin, scale, stage, visibleRows } from "./stage.js";
import { paintStrips } from "./strips.js";
import { view } from "./view.js";

const BUDGET_WIDTH = 56;
const PLAIN = "11px system-ui, sans-serif";
const BOLD = "600 11px system-ui, sans-serif";

/** @typedef {CanvasRenderingContext2D} Context */

/**
 * Writes as much of a text as fits.
 * @type {(context: Context, text: string, x: number, y: number, room: number) => void}
 */
function write(context, text, x, y, room) {
  let shown = text.slice(0, room / 3);
  for (let width; shown && (width = context.measureText(shown).width) > room; )
    shown = shown.slice(0, Math.min((shown.length * room) / width, shown.length - 1));
  if (shown.length < text.length) shown = shown.length > 2 ? `${shown.slice(0, -1)}…` : "";
  context.fillText(shown, x, y);
}

/**
 * Cuts the middle out of a title, since those of stages differ at both ends.
 * @type {(context: Context, text: string, room: number) => string}
 */
function shortened(context, text, room) {
  let shown = text.length > 60 ? "" : text;
  for (let half = 20; half > 0 && (!shown || context.measureText(shown).width > room); half--)
    if (2 * half < text.length) shown = `${text.slice(0, half)}…${text.slice(-half)}`;
  return shown;
}

/**
 * The left and the width of a stretch of time, within the plot, and at least a pixel.
 * @param {ReturnType<typeof scale>} axis
 * @param {number} start
 * @param {number} end
 */
function place(axis, start, end) {
  const left = Math.max(axis.x(start), GUTTER - 2);
  return [left, Math.max(Math.min(axis.x(end), GUTTER + axis.width + 2) - left, 1)];
}

/**
 * Merged spans are striped, and paler where they leave gaps.
 * @type {(context: Context, drawn: Drawn | undefined, y: number, height: number, alpha: number) => void}
 */
function paintBars(context, drawn, y, height, alpha) {
  if (!drawn) return;
  const axis = scale();
  const stripes = new Path2D();
  /** @type {Interval} */
  let merged = [0, 0];
  const endStripes = () => {
    for (let at = 3; at < height - 2 && merged[1] > merged[0]; at += 3) stripes.rect(merged[0], y + at, merged[1] - merged[0], 1);
  };
  for (const bar of barsOf(drawn)) {
    if (bar.end < view.from || bar.start > view.to) continue;
    const label = drawn.labels[bar.label];
    const [left, width] = place(axis, bar.start, bar.end);
    const density = bar.count > 1 && bar.end > bar.start ? bar.busy / (bar.end - bar.start) : 1;
    context.globalAlpha = alpha * (0.55 + 0.45 * Math.min(density, 1));
    context.fillStyle = color[label.class];
    context.fillRect(left, y + 1, bar.count === 1 && width > 3 ? width - 0.7 : width, height - 2);
    if (bar.count > 1) {
      if (left > merged[1] + 1) {
        endStripes();
        merged = [left, left];
      }
      merged[1] = left + width;
    } else if (width > 22) {
      context.globalAlpha = Math.max(alpha, 0.6);
      context.fillStyle = alpha < 1 ? color.ink : inkOn(label.class);
      write(context, label.name, left + 4, y + height / 2 + 0.5, width - 7);
    }
  }
  endStripes();
  context.globalAlpha = 0.7;
  context.fillStyle = color.paper;
  context.fill(stripes);
  context.globalAlpha = 1;
}

/** @type {(context: Context, row: Row, y: number) => void} */
function paintSpans(context, row, y) {
  if (!hasMatches(row) || view.mode !== "filter") paintBars(context, drawnOf(row), y, row.height, hasMatches(row) ? 0.22 : 1);
  if (hasMatches(row)) paintBars(context, drawnOf(row, stage.query), y, row.height, 1);
  if (view.span?.run !== row.run.number || view.span.lane !== row.lanes[0]) return;
  const [left, width] = place(scale(), view.span.start, view.span.end);
  context.strokeStyle = color.ink;
  context.lineWidth = 2;
  context.strokeRect(left - 1, y + 1, width + 2, row.height - 2);
}

/** @type {(context: Context, row: Row, y: number) => void} */
function paintMarks(context, row, y) {
  const axis = scale();
  for (const bar of barsOf(drawnOf(row))) {
    const [left, width] = place(axis, bar.start, bar.end);
    context.fillStyle = color.line;
    context.fillRect(left, y + (bar.count > 1 ? 5 : 1), Math.max(width - 1, 1), row.height - (bar.count > 1 ? 10 : 2));
    const text = width > 64 ? `${row.title} ${bar.label}` : String(bar.label);
    context.fillStyle = color.ink;
    if (bar.count === 1 && width > 7 * String(bar.label).length + 6) context.fillText(text, left + 3, y + row.height / 2 + 0.5);
  }
}

/** @type {(context: Context, row: Row, y: number) => void} */
function paintPath(context, row, y) {
  for (const step of row.run.diagnosis.critical_path) {
    const [left, width] = place(scale(), step.start_s * 1e9, step.end_s * 1e9);
    if (step.end_s * 1e9 < view.from) continue;
    context.fillStyle = color.alarm;
    context.fillRect(left, y + 2, Math.max(width - 1, 1), row.height - 4);
    context.fillStyle = color.paper;
    write(context, step.command ?? `pid ${step.pid}`, left + 4, y + row.height / 2 + 0.5, Math.max(width - 8, 0));
  }
}

/**
 * Fills each column from the bottom to a share of the row's height.
 * @type {(context: Context, drawn: Drawn, y: number, height: number, share: (column: number) => number) => void}
 */
function paintArea(context, drawn, y, height, share) {
  const axis = scale();
  const left = axis.x(drawn.from);
  const step = (axis.x(drawn.to) - left) / drawn.columns;
  context.beginPath();
  context.moveTo(left, y + height);
  for (let column = 0; column < drawn.columns; column++) {
    const part = share(column);
    const top = y + height - (part > 0 ? Math.max(part * (height - 4), 1) : 0);
    context.lineTo(left + column * step, top);
    context.lineTo(left + (column + 1) * step, top);
  }
  context.lineTo(left + drawn.columns * step, y + height);
  context.fill();
}

/**
 * The bytes a second of reads, and of reads and writes, by column.
 * @param {Row} row
 */
function ratesOf(row) {
  const [reads, writes] = row.lanes.map((lane) => drawnOf(row, "", lane));
  if (!reads || !writes) return null;
  const read = Array.from({ length: reads.columns }, (_, column) => valuesAt(reads, column)[0] || 0);
  const both = read.map((rate, column) => rate + (valuesAt(writes, column)[0] || 0));
  return { drawn: reads, read, both, most: Math.max(...both) };
}

/** Runs share the scale, so that they can be compared. */
const highestRate = () => Math.max(...stage.rows.map((row) => (row.kind === "bandwidth" && ratesOf(row)?.most) || 0).filter(Boolean), 0);

/** @type {(context: Context, row: Row, y: number) => void} */
function paintBandwidth(context, row, y) {
  const rates = ratesOf(row);
  const most = highestRate();
  if (!rates || !most) return;
  context.fillStyle = color.write;
  paintArea(context, rates.drawn, y, row.height - 1, (column) => rates.both[column] / most);
  context.fillStyle = color.read;
  paintArea(context, rates.drawn, y, row.height - 1, (column) => rates.read[column] / most);
}

/** @type {(context: Context, row: Row, y: number) => void} */
function paintCounter(context, row, y) {
  const drawn = drawnOf(row);
  const low = Math.min(row.track?.least ?? 0, 0);
  const range = Math.max(row.track?.most ?? 0, 0) - low || 1;
  context.fillStyle = color.faint;
  for (const [which, alpha] of drawn ? [[2, 0.35], [0, 0.7]] : []) {
    context.globalAlpha = alpha;
    if (drawn) paintArea(context, drawn, y, row.height - 1, (column) => (valuesAt(drawn, column)[which] - low) / range);
  }
  context.globalAlpha = 1;
}

/** @type {Partial<Record<Row["kind"], typeof paintSpans>>} */
const PAINTERS = { spans: paintSpans, marks: paintMarks, path: paintPath, bandwidth: paintBandwidth, counter: paintCounter };

/**
 * A process's whole budget, with the waits that the diagnosis infers and a strip cannot place.
 * @type {(context: Context, row: Row, y: number) => void}
 */
function paintBudget(context, row, y) {
  const { budget } = row.run.processes[row.process ?? 0];
  const [top, height] = isThin(row) ? [y, row.height] : [y + row.height / 2 - 4, 8];
  const total = budget.reduce((sum, time) => sum + time);
  let left = GUTTER - BUDGET_WIDTH - 8;
  PARTS.forEach((part, i) => {
    context.fillStyle = color[part];
    context.fillRect(left, top, (BUDGET_WIDTH * budget[i]) / total, height);
    left += (BUDGET_WIDTH * budget[i]) / total;
  });
}

/** @type {(context: Context, row: Row, y: number) => void} */
function paintTitle(context, row, y) {
  const left = 8 + 12 * row.indent;
  const middle = y + Math.min(row.height, 20) / 2 + 0.5;
  const isBlamed = row.kind === "strip" && row.run.blamed.has(row.process ?? -1);
  context.font = isBlamed || row.isOpen || (row.kind === "heading" && !row.indent) ? BOLD : PLAIN;
  context.fillStyle = isBlamed ? color.alarm : row.kind === "strip" || (row.kind === "heading" && !row.indent) ? color.ink : color.faint;
  if (row.kind === "heading") return write(context, row.title, 8, y + row.height / 2 + 1, 900);
  if (row.kind !== "strip") write(context, row.title, left + (row.indent ? 4 : 0), middle, GUTTER - left - 12);
  else context.fillText(shortened(context, `${isThin(row) ? "" : row.isOpen ? "▾ " : "▸ "}${row.title}`, GUTTER - left - BUDGET_WIDTH - 14), left, middle);
  context.font = PLAIN;
  if (row.kind === "bandwidth") context.fillText(highestRate() ? `up to ${format.bytes(highestRate())}/s` : "no bytes", left, middle + 15);
  if (row.kind === "counter") context.fillText(`${format.figure(row.track?.least ?? 0)} to ${format.figure(row.track?.most ?? 0)}`, left + 4, middle + 12);
}

/**
 * Thin strips have a title now and then, and always if they are blamed.
 * @type {(context: Context, rows: Row[], scroll: number) => void}
 */
function paintTitles(context, rows, scroll) {
  const blamed = rows.filter((row) => isThin(row) && row.run.blamed.has(row.process ?? -1));
  let free = -Infinity;
  for (const row of rows) {
    const y = row.top - scroll;
    if (row.kind === "strip") paintBudget(context, row, y);
    const isCrowded = y < free || blamed.some((other) => Math.abs(other.top - row.top) < 12);
    if (isThin(row) && isCrowded && !blamed.includes(row)) continue;
    if (isThin(row) && !blamed.includes(row) && rows.some((other) => !isThin(other) && other.top + other.height > row.top - 6 && other.top < row.top + 8)) continue;
    paintTitle(context, row, y);
    free = isThin(row) ? y + 26 : free;
  }
}

/** @type {(context: Context, height: number) => void} */
function paintRange(context, height) {
  const range = stage.dragged ?? view.range?.slice(1);
  if (!range || range[1] < view.from) return;
  const [left, width] = place(scale(), range[0], range[1]);
  context.fillStyle = color.accent;
  context.fillRect(left, 0, 1, height);
  context.fillRect(left + width, 0, 1, height);
  context.globalAlpha = 0.14;
  context.fillRect(left, 0, width, height);
  context.globalAlpha = 1;
}

export function paintRows() {
  const context = contextOf("tracks");
  const { scrollTop: scroll, clientHeight: height } = byId("scroller");
  const rows = visibleRows();
  const axis = scale();
  context.fillStyle = color.panel;
  for (const { time } of format.ticks(view.from, view.to, axis.width)) context.fillRect(Math.round(axis.x(time)), 0, 1, height);
  for (const row of rows) {
    context.fillStyle = row.kind === "heading" ? color.panel : color.line;
    if (row.kind === "heading") context.fillRect(0, row.top - scroll, GUTTER + axis.width, row.height);
    else if (row.isOpen || row.kind === "bandwidth") context.fillRect(0, row.top - scroll + (row.isOpen ? 0 : row.height - 1), GUTTER + axis.width, 1);
  }
  context.save();
  context.beginPath();
  context.rect(GUTTER, 0, axis.width, height);
  context.clip();
  paintStrips(context, rows.filter((row) => row.kind === "strip"), scroll);
  for (const row of rows) PAINTERS[row.kind]?.(context, row, row.top - scroll);
  paintRange(context, height);
  context.restore();
  paintTitles(context, rows, scroll);
  const focused = stage.rows[stage.focus];
  context.strokeStyle = color.accent;
  context.lineWidth = 1;
  if (focused) context.strokeRect(2.5, focused.top - scroll + 0.5, GUTTER + axis.width - 4, focused.height - 1);
}
