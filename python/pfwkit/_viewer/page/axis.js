// Paints the ruler, and the overview of the whole job above it.

import { PARTS, color } from "./colors.js";
import { byId, contextOf } from "./dom.js";
import { duration, ticks } from "./format.js";
import { extent, runs } from "./runs.js";
import { GUTTER, plotWidth, scale } from "./stage.js";
import { HATCH } from "./strips.js";
import { view } from "./view.js";

export function paintRuler() {
  const context = contextOf("ruler");
  const axis = scale();
  const marks = ticks(view.from, view.to, axis.width);
  context.fillStyle = color.line;
  context.fillRect(0, 23, GUTTER + axis.width, 1);
  for (const { time, text } of marks) {
    context.fillStyle = color.faint;
    context.fillRect(Math.round(axis.x(time)), 6, 1, 18);
    context.fillStyle = color.ink;
    context.fillText(text, axis.x(time) + 4, 12);
  }
  context.fillStyle = color.faint;
  context.fillText(`${duration(view.to - view.from)} shown`, 8, 12);
  byId("ruler").setAttribute("aria-label", `Ruler: ${marks.map(({ text }) => text).join(", ")}`);
}

/** Converts between times and the overview's pixels. */
export function overviewScale() {
  const [start, end] = extent();
  const width = plotWidth();
  return {
    /** @param {number} time */
    x: (time) => GUTTER + ((time - start) / (end - start)) * width,
    /** @param {number} x */
    time: (x) => start + ((x - GUTTER) / width) * (end - start),
  };
}

/**
 * A part's colour with the gaps that mark it as inferred, as in a strip.
 * @param {CanvasRenderingContext2D} context
 * @param {string} part
 */
function hatched(context, part) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = HATCH;
  const own = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  for (let at = 0; at < HATCH * HATCH; at++) {
    const [x, y] = [at % HATCH, Math.floor(at / HATCH)];
    own.fillStyle = (x + y) % HATCH < HATCH - 2 ? color[part] : color.untraced;
    own.fillRect(x, y, 1, 1);
  }
  return context.createPattern(tile, "repeat") ?? color[part];
}

/**
 * What the processes do at each time, stacked. Workers are left out.
 * @param {CanvasRenderingContext2D} context
 * @param {Run} run
 * @param {number} bottom
 * @param {number} height
 */
function paintRun(context, run, bottom, height) {
  const { start, step, placed, inferred } = run.overview;
  const { x } = overviewScale();
  const layers = PARTS.flatMap((part, i) => [
    { part, amounts: placed[i], isInferred: false },
    { part, amounts: inferred[i], isInferred: true },
  ]).filter(({ amounts }) => amounts.some(Boolean));
  const totals = placed[0].map((_, bucket) => layers.reduce((sum, { amounts }) => sum + amounts[bucket], 0));
  const most = Math.max(...totals) || 1;
  for (const { part, amounts, isInferred } of layers.reverse()) {
    context.fillStyle = isInferred ? hatched(context, part) : color[part];
    context.beginPath();
    context.moveTo(x(start), bottom);
    totals.forEach((total, bucket) => {
      context.lineTo(x(start + (bucket + 0.5) * step), bottom - (total / most) * height);
      totals[bucket] -= amounts[bucket];
    });
    context.lineTo(x(start + totals.length * step), bottom);
    context.fill();
  }
}

export function paintOverview() {
  const context = contextOf("overview");
  const height = byId("overview").clientHeight;
  const [start, end] = extent();
  const { x } = overviewScale();
  const each = (height - 6) / runs.length;
  runs.forEach((run, i) => paintRun(context, run, 3 + (i + 1) * each, each - 1));
  const [left, right] = [x(view.from), Math.max(x(view.to), x(view.from) + 1)];
  context.globalAlpha = 0.6;
  context.fillStyle = color.paper;
  context.fillRect(GUTTER, 0, left - GUTTER, height);
  context.fillRect(right, 0, x(end) - right, height);
  context.globalAlpha = 1;
  context.strokeStyle = color.accent;
  context.lineWidth = 2;
  context.strokeRect(left, 2, right - left, height - 3);
  context.fillStyle = color.faint;
  context.fillText(`whole job, ${duration(end - start)}`, 8, height / 2);
}
