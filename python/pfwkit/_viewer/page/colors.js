// The parts of a time budget, the classes of spans, and their colours, which style.css has.

import { make } from "./dom.js";

/** In the library's order. */
export const PARTS = ["io", "unseen_io", "input_wait", "rank_wait", "child_wait", "compute", "gpu_copy", "untraced"];

/** @type {Record<string, string>} */
export const NAMES = {
  io: "I/O",
  read: "read",
  write: "write",
  metadata: "metadata",
  unseen_io: "I/O that the tracer missed",
  input_wait: "waiting for input",
  rank_wait: "waiting for other ranks",
  child_wait: "waiting for children",
  compute: "compute",
  gpu_copy: "GPU copies",
  other: "other spans",
  untraced: "untraced",
};

export const UNTRACED_HINT = "Spans of unknown meaning count as untraced. Name those that compute with --compute.";

/** @type {Record<string, string>} */
export const color = {};

/** @type {Record<string, number[]>} */
export const rgb = {};

/** @param {string} theme */
export function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  const style = getComputedStyle(document.documentElement);
  for (const name of [...Object.keys(NAMES), "paper", "panel", "line", "ink", "faint", "accent", "alarm"]) {
    color[name] = style.getPropertyValue(`--${name}`).trim();
    rgb[name] = [1, 3, 5].map((at) => parseInt(color[name].slice(at, at + 2), 16));
  }
}

/**
 * Black or white, whichever reads better on a class's colour.
 * @param {string} name
 */
export function inkOn(name) {
  const [red, green, blue] = rgb[name];
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "#11161b" : "#ffffff";
}

/** @param {string} name */
export function swatch(name) {
  const element = make("span.swatch");
  element.style.background = `var(--${name})`;
  return element;
}
