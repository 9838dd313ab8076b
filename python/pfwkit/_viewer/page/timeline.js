// Keeps the canvases in step with the view.

import { paintOverview, paintRuler } from "./axis.js";
import { attempt, byId, latestOnly } from "./dom.js";
import { paintRows } from "./paint.js";
import { layOut } from "./rows.js";
import { loadTracks, runs } from "./runs.js";
import { fetchPictures, forgetPictures, stage } from "./stage.js";
import { amend, view } from "./view.js";

/** A request that is younger than this may finish, or a steady zoom would never get a picture. */
const PATIENCE_MS = 120;

const nextSignal = latestOnly();
let laidOutFor = "";
let isDue = false;
let askedAt = -Infinity;
let isStale = false;

/** @type {((row: Row) => boolean) | null} */
let wanted = null;

export function paint() {
  paintOverview();
  paintRuler();
  paintRows();
}

/**
 * Scrolls to the first such row, once the rows are laid out.
 * @param {(row: Row) => boolean} isWanted
 */
export function reveal(isWanted) {
  wanted = isWanted;
  refresh();
}

async function arrange() {
  const scroller = byId("scroller");
  const key = () => JSON.stringify([view.open, view.fit, view.sort, view.mode, stage.query, scroller.clientHeight]);
  while (key() !== laidOutFor) {
    const asked = key();
    const open = view.open.map((each) => each.split(".").map(Number));
    await Promise.all(runs.map((run) => loadTracks(run, open.filter(([number]) => number === run.number).map(([, place]) => place))));
    stage.rows = layOut(scroller.clientHeight);
    laidOutFor = asked;
  }
  const last = stage.rows.at(-1);
  byId("spacer").style.height = `${Math.max((last ? last.top + last.height : 0) - scroller.clientHeight, 0)}px`;
  const row = wanted && stage.rows.find(wanted);
  wanted = null;
  const isInSight = !row || (row.top >= view.scroll && row.top + row.height + 40 <= view.scroll + scroller.clientHeight);
  scroller.scrollTop = isInSight ? view.scroll : row.top - scroller.clientHeight / 3;
  if (Math.abs(scroller.scrollTop - view.scroll) >= 1) amend({ scroll: Math.round(scroller.scrollTop) });
}

async function update() {
  await new Promise(requestAnimationFrame);
  isDue = false;
  await arrange();
  paint();
  isStale = performance.now() - askedAt < PATIENCE_MS;
  if (isStale) return;
  const mine = (askedAt = performance.now());
  try {
    await fetchPictures(nextSignal());
    paint();
  } finally {
    if (askedAt === mine) askedAt = -Infinity;
    if (askedAt < 0 && isStale) refresh();
  }
}

export function refresh() {
  if (isDue || !runs.length) return;
  isDue = true;
  attempt(update);
}

/** For traces that were read again. */
export function startAfresh() {
  nextSignal();
  forgetPictures();
  stage.rows = [];
  laidOutFor = stage.query = "";
}
