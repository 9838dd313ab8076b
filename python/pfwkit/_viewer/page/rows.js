// Which rows the timeline has, and where.

import { JOB_LANES } from "./api.js";
import { counted } from "./format.js";
import { runs, titleOf } from "./runs.js";
import { view } from "./view.js";

export const STRIP_HEIGHT = 20;
const LANE_HEIGHT = 17;
const THINNEST = 2;

/** @type {Record<string, (budget: number[]) => number>} */
const WEIGHTS = {
  rank: () => 0,
  wait: (budget) => budget[2] + budget[3] + budget[4],
  io: (budget) => budget[0] + budget[1],
};

/**
 * @param {Run} run
 * @param {number} place
 * @returns {boolean}
 */
const isShown = (run, place) =>
  view.mode !== "filter" || !run.matched || run.matched.has(place) || run.workers[place].some((each) => isShown(run, each));

/**
 * The processes that are nobody's workers, in their order.
 * @param {Run} run
 */
function leaders(run) {
  const { processes } = run;
  /** @param {number} place */
  const weight = (place) => [place, ...(view.sort === "io" ? run.workers[place] : [])].reduce((sum, each) => sum + WEIGHTS[view.sort](processes[each].budget), 0);
  const keyed = [...processes.keys()]
    .filter((place) => processes[place].owner === null && isShown(run, place))
    .map((place) => ({ place, weight: weight(place), rank: processes[place].rank ?? 2 ** 40, start: processes[place].start }));
  return keyed.sort((a, b) => b.weight - a.weight || a.rank - b.rank || a.start - b.start).map(({ place }) => place);
}

/** @typedef {Omit<Row, "top">} Unplaced */

/**
 * @param {Run} run
 * @returns {Unplaced[]}
 */
function jobRows(run) {
  const common = { run, indent: 0, height: LANE_HEIGHT };
  /** @type {(Unplaced | false)[]} */
  const rows = [
    runs.length > 1 && { ...common, kind: "heading", height: 24, title: `${run.number ? "Baseline" : "This run"}: ${run.name}`, lanes: [] },
    run.phases > 0 && { ...common, kind: "marks", title: "epoch", lanes: [JOB_LANES.phases] },
    run.steps > 0 && { ...common, kind: "marks", title: "step", lanes: [JOB_LANES.steps] },
    run.diagnosis.critical_path.length > 0 && { ...common, kind: "path", height: STRIP_HEIGHT, title: "critical path", lanes: [] },
    run.transfers > 0 && { ...common, kind: "bandwidth", height: 44, title: "bandwidth", lanes: [JOB_LANES.read, JOB_LANES.write] },
  ];
  return rows.flatMap((row) => row || []);
}

/**
 * @param {Run} run
 * @param {number} process
 * @param {Set<string>} open
 * @param {number} indent
 * @returns {Unplaced[]}
 */
function processRows(run, process, open, indent) {
  const isOpen = open.has(`${run.number}.${process}`);
  const own = run.processes[process];
  /** @type {Unplaced[]} */
  const rows = [{ kind: "strip", run, process, indent, isOpen, height: STRIP_HEIGHT, title: titleOf(own), lanes: [own.strip] }];
  if (!isOpen) return rows;
  for (const track of run.tracks.get(process) ?? []) {
    const [kind, height] = /** @type {[Row["kind"], number]} */ (track.kind === "counter" ? ["counter", 30] : ["spans", LANE_HEIGHT]);
    for (let depth = 0; depth < track.lanes; depth++)
      rows.push({ kind, run, process, track, height, indent: indent + 1, title: depth ? "" : track.title, lanes: [track.first_lane + depth] });
  }
  const workers = run.workers[process].filter((each) => isShown(run, each));
  workers.sort((a, b) => run.processes[a].start - run.processes[b].start);
  return rows.concat(workers.flatMap((each) => processRows(run, each, open, indent + 1)));
}

/**
 * Where several processes must share a strip, it shows the one that is most unlike the others.
 * @param {Run} run
 * @param {number[]} order
 * @param {Set<string>} open
 * @param {number} room For each process.
 */
function fittedRows(run, order, open, room) {
  const together = Math.ceil(THINNEST / room);
  const height = Math.min(Math.floor(room * together), STRIP_HEIGHT);
  /** @param {number} place */
  const oddness = (place) => (run.blamed.has(place) ? Infinity : run.oddness[place]);
  /** @type {Unplaced[]} */
  const rows = [];
  for (let first = 0; first < order.length; first += together) {
    const group = order.slice(first, first + together);
    const opened = group.filter((place) => open.has(`${run.number}.${place}`));
    const oddest = group.reduce((a, b) => (oddness(b) > oddness(a) ? b : a));
    if (!opened.length) rows.push({ ...processRows(run, oddest, open, 0)[0], height, among: group.length });
    for (const place of opened) for (const row of processRows(run, place, open, 0)) rows.push(row);
  }
  return rows;
}

/**
 * @param {Run} run
 * @param {number[]} order
 * @param {Set<string>} open
 * @returns {Unplaced[]}
 */
function rowsByHost(run, order, open) {
  /** @type {Map<Id, number[]>} */
  const hosts = new Map();
  for (const place of order) {
    const host = view.sort === "rank" ? run.processes[place].host : null;
    hosts.set(host, hosts.get(host) ?? []).get(host)?.push(place);
  }
  return [...hosts].flatMap(([host, places]) => {
    const rows = places.flatMap((place) => processRows(run, place, open, 0));
    const title = `${host} · ${counted(places.length, "process", "processes")}`;
    return host === null ? rows : [{ kind: "heading", run, height: LANE_HEIGHT + 2, indent: 1, title, lanes: [] }, ...rows];
  });
}

/**
 * @param {number} height Of the screen's part that has the rows.
 * @returns {Row[]}
 */
export function layOut(height) {
  const open = new Set(view.open);
  const parts = runs.map((run) => ({ run, head: jobRows(run), order: leaders(run) }));
  const left = parts.reduce((rest, { head }) => head.reduce((sum, row) => sum - row.height, rest), height - 4);
  const room = Math.max(left, 100) / Math.max(parts.reduce((sum, { order }) => sum + order.length, 0), 1);
  let top = 0;
  return parts
    .flatMap(({ run, head, order }) => head.concat(view.fit ? fittedRows(run, order, open, room) : rowsByHost(run, order, open)))
    .map((row) => ({ ...row, top: (top += row.height) - row.height }));
}
