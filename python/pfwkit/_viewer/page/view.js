// What the user is looking at. The URL holds all of it, so Back and bookmarks work.

import { nameOpen, nameSpan, readOpen, readSpan } from "./names.js";
import { extent, keysToOpen, runs } from "./runs.js";

const NARROWEST = 10;
const MOST_OPEN_LANES = 36;
const MOST_FULL_STRIPS = 40;
const PAUSE_MS = 600;

/** @type {View} */
export const view = /** @type {any} */ ({});

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);

/** A small job is all open. Of a larger one, only the first process is, or none if they need fitting. */
function defaults() {
  const [from, to] = extent();
  const all = runs.flatMap((run) => run.processes.map((process, place) => ({ run, process, place })));
  const fit = all.filter(({ process }) => process.owner === null).length > MOST_FULL_STRIPS;
  const fitsOpen = all.reduce((sum, { process }) => sum + process.lanes + 1, 0) <= MOST_OPEN_LANES;
  const firsts = runs.flatMap((run) => all.find((each) => each.run === run && each.process.role === "rank" && !each.process.rank) ?? []);
  const open = (fit ? [] : fitsOpen ? all : firsts).flatMap(({ run, place }) => keysToOpen(run, place));
  return { from, to, scroll: 0, open: [...new Set(open)], fit, sort: "rank", query: "", mode: "highlight", finding: "", span: null, range: null };
}

function limitWindow() {
  const [start, end] = extent();
  const width = Math.round(Math.min(Math.max(view.to - view.from, NARROWEST), end - start));
  view.from = Math.round(Math.min(Math.max((view.from + view.to - width) / 2, start), end - width));
  view.to = view.from + width;
}

/** @type {View} */
let usual;

/** Whatever the URL lacks or garbles stays as usual. */
export function readUrl() {
  usual = defaults();
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(name: string, length: number) => number[] | null} */
  const numbers = (name, length) => {
    const list = given.get(name)?.split(",").map(Number);
    return list?.length === length && list.every(Number.isSafeInteger) ? list : null;
  };
  /** @param {number[] | null} list */
  const ofRun = (list) => (list && runs[list[0]] ? list : null);
  /** @type {(name: "sort" | "mode", choices: string[]) => string} */
  const choice = (name, choices) => choices.find((each) => each === given.get(name)) ?? usual[name];
  const span = readSpan(given.get("span") ?? "");
  const open = given.get("open");
  // A job that has grown has fewer processes open at first, but the chosen span's stays so.
  const ofSpan = span ? keysToOpen(runs[span.run], span.process) : [];
  Object.assign(view, {
    from: numbers("from", 1)?.[0] ?? usual.from,
    to: numbers("to", 1)?.[0] ?? usual.to,
    scroll: numbers("scroll", 1)?.[0] ?? 0,
    open: open === null ? [...new Set([...usual.open, ...ofSpan])] : readOpen(open),
    fit: given.has("fit") ? given.get("fit") === "true" : usual.fit,
    sort: choice("sort", ["wait", "io"]),
    mode: choice("mode", ["filter"]),
    query: given.get("query") ?? "",
    finding: given.get("finding") ?? "",
    span,
    range: ofRun(numbers("range", 3)),
  });
  limitWindow();
  lastGesture = 0;
  listeners.forEach((listener) => listener());
}

function url() {
  const changed = Object.entries(view).filter(([name, value]) => String(value) !== String(usual[/** @type {keyof View} */ (name)]));
  const texts = changed.map(([name, value]) => [name, name === "open" ? nameOpen(value) : name === "span" ? nameSpan(value) : String(value)]);
  return `#${new URLSearchParams(texts)}`.replace(/%2C|%3A/g, decodeURIComponent);
}

let lastGesture = 0;
let pendingWrite = 0;

/** Writes what a gesture has not yet put in the URL. */
export function flushUrl() {
  if (pendingWrite) history.replaceState(null, "", url());
  clearTimeout(pendingWrite);
  pendingWrite = 0;
}

/**
 * @param {Partial<View>} changes
 * @param {boolean} isGesture The steps of one gesture, such as a zoom, make one entry in the history.
 */
export function change(changes, isGesture = false) {
  const goesOn = isGesture && performance.now() - lastGesture < PAUSE_MS;
  if (!goesOn) flushUrl();
  clearTimeout(pendingWrite);
  pendingWrite = 0;
  Object.assign(view, changes);
  limitWindow();
  lastGesture = isGesture ? performance.now() : 0;
  if (goesOn) {
    // Browsers refuse to change the history at every frame.
    pendingWrite = setTimeout(flushUrl, 100);
  } else if (url() !== (location.hash || "#")) {
    history.pushState(null, "", url());
  }
  listeners.forEach((listener) => listener());
}

/**
 * For what follows from a change, and so is no step of its own in the history.
 * @param {Partial<View>} changes
 */
export function amend(changes) {
  lastGesture = performance.now();
  change(changes, true);
  lastGesture = 0;
}

export function followHistory() {
  addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    pendingWrite = 0;
    readUrl();
  });
}

/**
 * @param {number} factor Below 1 to zoom in.
 * @param {number} time Which stays in its place.
 */
export function zoom(factor, time) {
  const width = view.to - view.from;
  const wanted = Math.max(factor > 1 ? Math.ceil(width * factor) : Math.floor(width * factor), NARROWEST);
  const from = time - ((time - view.from) * wanted) / width;
  change({ from, to: from + wanted }, true);
}

/** @param {number} share Of the window. */
export function pan(share) {
  const step = Math.sign(share) * Math.ceil(Math.abs(share) * (view.to - view.from));
  change({ from: view.from + step, to: view.to + step }, true);
}

/**
 * The window that shows a stretch of time with a margin.
 * @param {number} start
 * @param {number} end
 */
export function around(start, end, margin = 0.15) {
  const room = Math.max((end - start) * margin, end > start ? 1 : 2000);
  return { from: start - room, to: end + room };
}
