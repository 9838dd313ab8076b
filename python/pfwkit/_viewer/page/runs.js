// The runs that are shown, and what follows from their summaries.

import { ask } from "./api.js";
import { PARTS } from "./colors.js";

/** @type {Run[]} The run, and then any baseline. */
export const runs = [];

/** @returns {Interval} */
export function extent() {
  const start = Math.min(...runs.map((run) => run.start));
  return [start, Math.max(...runs.map((run) => run.end), start + 1000)];
}

/**
 * The places of the processes that a diagnosis names.
 * @param {Summary} run
 * @param {ProcessIds[]} named
 */
export const placesOf = (run, named) =>
  named
    .map((ids) => run.processes.findIndex((p) => p.pid === ids.pid && p.host === ids.host && p.rank === ids.rank))
    .filter((place) => place >= 0);

/** @param {Process[]} processes */
function oddnessOf(processes) {
  const peers = processes.filter((process) => process.owner === null);
  const medians = PARTS.map((_, part) => peers.map((p) => p.budget[part]).sort((a, b) => a - b)[peers.length >> 1]);
  return processes.map(({ budget }) => budget.reduce((sum, time, part) => sum + Math.abs(time - medians[part]), 0));
}

/**
 * @param {Summary[]} summaries
 * @param {string[]} names
 */
export function useRuns(summaries, names) {
  runs.length = 0;
  summaries.forEach((summary, number) => {
    /** @type {number[][]} */
    const workers = summary.processes.map(() => []);
    summary.processes.forEach(({ owner }, place) => owner !== null && workers[owner].push(place));
    const blaming = summary.diagnosis.findings.filter(
      ({ rule, severity }) => severity !== "note" && ["late_rank", "straggler", "single_writer", "critical_path"].includes(rule),
    );
    const blamed = new Set(blaming.flatMap((finding) => placesOf(summary, finding.processes.slice(0, 1))));
    const oddness = oddnessOf(summary.processes);
    runs.push({ ...summary, number, name: names[number], tracks: new Map(), workers, oddness, blamed, matched: null });
  });
}

/**
 * Fetches the tracks that these processes lack.
 * @param {Run} run
 * @param {number[]} places
 */
export async function loadTracks(run, places) {
  const processes = places.filter((place) => run.processes[place] && !run.tracks.has(place));
  if (!processes.length) return;
  /** @type {Track[][]} */
  const lists = await ask(run.number, "tracks", { processes });
  lists.forEach((tracks, i) => run.tracks.set(processes[i], tracks));
}

/**
 * What must be open for a process's threads to be seen.
 * @param {Run} run
 * @param {number} place
 */
export const keysToOpen = (run, place) =>
  [run.processes[place].owner, place].filter((each) => each !== null).map((each) => `${run.number}.${each}`);

/** @param {Process} process */
export function titleOf(process) {
  if (process.owner !== null) return `worker ${process.pid}`;
  return process.role === "rank" && process.rank !== null ? `rank ${process.rank}` : process.title || `pid ${process.pid}`;
}

/**
 * The part that the diagnosis finds in a process's untraced time, if that is a tenth of it or more.
 * @param {Process} process
 */
export function inferredOf({ budget, placed }) {
  const gains = budget.map((time, part) => time - placed[part]);
  const part = gains.indexOf(Math.max(...gains));
  const share = Math.min(gains[part] / placed[PARTS.length - 1], 1);
  return share >= 0.1 && part < PARTS.length - 1 ? { part, share } : null;
}
