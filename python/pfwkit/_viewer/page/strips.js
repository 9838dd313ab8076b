// Paints the time budgets of processes, pixel by pixel.

import { columnAt, sharesOf } from "./api.js";
import { PARTS, rgb } from "./colors.js";
import { inferredOf } from "./runs.js";
import { GUTTER, drawnOf, hasMatches, isThin, scale, stage } from "./stage.js";

const UNTRACED = PARTS.length - 1;
const MARK_HEIGHT = 3;
export const HATCH = 8;
const sheet = document.createElement("canvas");

/** @type {(red: number, green: number, blue: number, alpha?: number) => number} */
const pixel = (red, green, blue, alpha = 255) => (alpha << 24) | (blue << 16) | (green << 8) | red;

/**
 * The parts of a column mixed, for a strip that has no room to stack them.
 * @param {Uint8Array} shares
 * @param {number} at
 * @param {number[][]} colors
 * @param {number} alpha
 */
function mixture(shares, at, colors, alpha) {
  let [red, green, blue] = colors[UNTRACED];
  for (let part = 0; part < UNTRACED; part++) {
    const share = shares[at + part] / 255;
    if (!share) continue;
    red += share * (colors[part][0] - colors[UNTRACED][0]);
    green += share * (colors[part][1] - colors[UNTRACED][1]);
    blue += share * (colors[part][2] - colors[UNTRACED][2]);
  }
  /** @param {number} value */
  const byte = (value) => Math.min(Math.max(value, 0), 255);
  return pixel(byte(red), byte(green), byte(blue), alpha);
}

/**
 * @param {Row} row
 * @param {number} top
 * @param {Int32Array} pixels
 */
function paintStrip(row, top, pixels) {
  const drawn = drawnOf(row);
  if (!drawn || row.process === undefined) return;
  const { width, x: xOf, time } = scale();
  const { start, end } = row.run.processes[row.process];
  const shares = sharesOf(drawn);
  const matches = hasMatches(row) ? drawnOf(row, stage.query) : undefined;
  const matched = matches && sharesOf(matches);
  const colors = PARTS.map((part) => rgb[part]);
  const solid = colors.map(([red, green, blue]) => pixel(red, green, blue));
  const mark = pixel(rgb.ink[0], rgb.ink[1], rgb.ink[2]);
  const thin = isThin(row);
  // An inferred wait has no place in time, so it is hatched over all that is untraced.
  const inferred = inferredOf(row.run.processes[row.process]);
  if (inferred && thin) colors[UNTRACED] = colors[UNTRACED].map((own, i) => own + inferred.share * (colors[inferred.part][i] - own));
  const height = thin ? row.height - Number(row.height > 4) : row.height - 2 - (matches ? MARK_HEIGHT + 1 : 0);
  const first = Math.max(Math.floor(xOf(start) - GUTTER), 0);
  const last = Math.min(Math.floor(xOf(end) - GUTTER), width - 1);
  /** @type {(x: number, from: number, to: number, value: number) => void} */
  const fill = (x, from, to, value) => {
    for (let y = Math.max(top + from, 0); y < top + to; y++) pixels[y * width + x] = value;
  };
  for (let x = first, before = -1, mixed = 0; x <= last; x++) {
    const now = time(GUTTER + x + 0.5);
    const at = columnAt(drawn, now) * PARTS.length;
    if (at < 0) continue;
    const isMatch = matches && matched && matched[columnAt(matches, now) * PARTS.length] > 0;
    if (thin) {
      if (at !== before) mixed = mixture(shares, at, colors, matches && !isMatch ? 110 : 255);
      before = at;
      fill(x, 0, height, mixed);
      continue;
    }
    let bottom = height;
    for (let part = 0, sum = 0; part < UNTRACED; part++) {
      sum += shares[at + part];
      const upper = Math.max(height - Math.round((sum / 255) * height), 0);
      fill(x, 1 + upper, 1 + bottom, solid[part]);
      bottom = upper;
    }
    fill(x, 1, 1 + bottom, solid[UNTRACED]);
    for (let y = 1; inferred && y <= bottom; y++) if ((x + y) % HATCH < inferred.share * (HATCH - 2)) fill(x, y, y + 1, solid[inferred.part]);
    if (isMatch) fill(x, height + 2, height + 2 + MARK_HEIGHT, mark);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Row[]} rows
 * @param {number} scroll
 */
export function paintStrips(context, rows, scroll) {
  const image = new ImageData(scale().width, Math.max(context.canvas.clientHeight, 1));
  const pixels = new Int32Array(image.data.buffer);
  for (const row of rows) paintStrip(row, Math.round(row.top - scroll), pixels);
  sheet.width = image.width;
  sheet.height = image.height;
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(sheet, GUTTER, 0);
}
