// The rows on the screen, and the pictures that the server has drawn of them.

import { picture } from "./api.js";
import { byId } from "./dom.js";
import { STRIP_HEIGHT } from "./rows.js";
import { view } from "./view.js";

/** The pixels at the left that have the titles. */
export const GUTTER = 230;
const THIN_COLUMNS = 320;

export const stage = {
  /** @type {Row[]} */
  rows: [],
  /** The row that the keyboard is at, or -1. */
  focus: -1,
  /** @type {Interval | null} A range that is being dragged. */
  dragged: null,
  /** The query whose matches are known, and so can be drawn. */
  query: "",
};

export const plotWidth = () => Math.max(byId("tracks").clientWidth - GUTTER, 1);

/** Converts between times and pixels, for the view as it is now. */
export function scale() {
  const { from, to } = view;
  const width = plotWidth();
  return {
    width,
    /** @param {number} time */
    x: (time) => GUTTER + ((time - from) / (to - from)) * width,
    /** @param {number} x */
    time: (x) => from + ((x - GUTTER) / width) * (to - from),
  };
}

export function visibleRows() {
  const { scrollTop, clientHeight } = byId("scroller");
  return stage.rows.filter((row) => row.top + row.height > scrollTop && row.top < scrollTop + clientHeight);
}

/** @param {number} y From the top of the canvas. */
export function rowAt(y) {
  const top = y + byId("scroller").scrollTop;
  return stage.rows.find((row) => row.top <= top && top < row.top + row.height);
}

/** @param {Row} row */
export const isThin = (row) => row.kind === "strip" && row.height < STRIP_HEIGHT / 2;

/** @param {Row} row */
export const hasMatches = (row) => stage.query !== "" && (row.kind === "spans" || row.kind === "strip");

/** @type {Map<string, Drawn>} The last pictures, which are stretched until the next ones come. */
let pictures = new Map();

/** @type {(run: Run, lane: number, query: string) => string} */
const keyOf = (run, lane, query) => `${run.number} ${lane} ${query}`;

/**
 * @param {Row} row
 * @param {string} query Empty for all of its spans.
 */
export const drawnOf = (row, query = "", lane = row.lanes[0]) => pictures.get(keyOf(row.run, lane, query));

export const forgetPictures = () => pictures.clear();

/**
 * Fetches what the visible rows lack.
 * @param {AbortSignal} signal
 */
export async function fetchPictures(signal) {
  const { from, to } = view;
  const width = Math.min(plotWidth(), 4096);
  /** @type {Map<string, Drawn>} */
  const fresh = new Map();
  /** @type {Map<string, {run: Run, columns: number, query: string, lanes: number[]}>} */
  const requests = new Map();
  for (const row of visibleRows()) {
    const { run } = row;
    const columns = isThin(row) ? Math.min(width, THIN_COLUMNS) : width;
    for (const query of hasMatches(row) ? ["", stage.query] : [""]) {
      for (const lane of row.lanes) {
        const known = drawnOf(row, query, lane);
        const name = keyOf(run, columns, query);
        if (known?.from === from && known.to === to && known.columns === columns) fresh.set(keyOf(run, lane, query), known);
        else requests.set(name, requests.get(name) ?? { run, columns, query, lanes: [] }).get(name)?.lanes.push(lane);
      }
    }
  }
  await Promise.all(
    [...requests.values()].map(async ({ run, columns, query, lanes }) => {
      const drawn = await picture(run.number, { lanes, from, to, columns, query }, signal);
      lanes.forEach((lane, i) => fresh.set(keyOf(run, lane, query), drawn[i]));
    }),
  );
  signal.throwIfAborted();
  pictures = fresh;
}
