// Finds the moment that shows a finding best.

import { JOB_LANES, ask, picture, sharesOf } from "./api.js";
import { PARTS } from "./colors.js";
import { around } from "./view.js";

const COLUMNS = 200;
const MOST_STRIPS = 32;
const FEWEST_STEPS = 3;

/** @type {Record<string, string>} The part of the budget that shows the cost of these rules. */
const PART_OF_RULE = { input_starved: "input_wait", late_rank: "rank_wait", unseen_io: "unseen_io" };

/**
 * The stretch in which some strips have most of one part; null if they have none of it.
 * @param {Run} run
 * @param {number[]} places Of their processes.
 * @param {number} part
 * @param {string} query
 * @param {number} share Of the job that the stretch takes.
 */
async function busiest(run, places, part, query, share) {
  const lanes = places.slice(0, MOST_STRIPS).map((place) => run.processes[place].strip);
  if (!lanes.length || run.end <= run.start) return null;
  const strips = (await picture(run.number, { lanes, from: run.start, to: run.end, columns: COLUMNS, query })).map(sharesOf);
  const scores = Array.from({ length: COLUMNS }, (_, column) => strips.reduce((sum, strip) => sum + strip[column * PARTS.length + part], 0));
  const width = COLUMNS * share;
  // The middle counts more, which centres a burst.
  const sums = scores.map((_, middle) => scores.reduce((sum, score, column) => sum + score * Math.max(width / 2 - Math.abs(column - middle), 0), 0));
  const best = Math.max(...sums);
  const step = (run.end - run.start) / COLUMNS;
  const middle = run.start + (sums.indexOf(best) + 0.5) * step;
  return best ? { from: Math.round(middle - (width / 2) * step), to: Math.round(middle + (width / 2) * step) } : null;
}

/**
 * @param {Run} run
 * @param {number} lanes That of the steps, or of the epochs.
 * @param {number} margin
 */
async function longestMark(run, lanes, margin) {
  /** @type {Interval | null} */
  const mark = await ask(run.number, "span", { lanes, from: run.start, to: run.end });
  return mark && around(...mark, margin);
}

/**
 * Whether the strips of some processes have most of their time in a part, which is else inferred.
 * @param {Run} run
 * @param {number[]} places
 * @param {number} part
 */
const isPlaced = (run, places, part) =>
  places.reduce((sum, place) => sum + 2 * run.processes[place].placed[part] - run.processes[place].budget[part], 0) > 0;

/**
 * @param {Run} run
 * @param {Finding} finding
 * @param {number[]} culprits
 * @param {string} query The finding's, if it has matches.
 * @returns {Promise<{from: number, to: number}>}
 */
export async function worstMoment(run, finding, culprits, query) {
  const whole = { from: run.start, to: run.end };
  if (finding.rule === "critical_path" && culprits.length) return around(run.processes[culprits[0]].start, run.processes[culprits[0]].end);
  if (finding.rule === "slow_steps") return (await longestMark(run, finding.evidence.epochs ? JOB_LANES.phases : JOB_LANES.steps, 0.75)) ?? whole;
  const part = PARTS.indexOf(PART_OF_RULE[finding.rule]);
  const waiting = finding.rule === "late_rank" ? [...run.processes.keys()].filter((place) => place !== culprits[0]) : culprits;
  if (part >= 0 && isPlaced(run, waiting, part)) return (await busiest(run, waiting, part, "", 0.25)) ?? whole;
  // An inferred wait has no place in time. The longest step has most of it, or else shows its cause.
  if (part >= 0 && run.steps >= FEWEST_STEPS) return (await longestMark(run, JOB_LANES.steps, 0.25)) ?? whole;
  const crew = culprits.flatMap((place) => [place, ...run.workers[place]]);
  const own = crew.filter((place) => run.matched?.has(place));
  const ofQuery = query ? await busiest(run, own.length ? own : [...(run.matched ?? [])], 0, query, 0.1) : null;
  return ofQuery ?? (part >= 0 ? await busiest(run, crew, PARTS.indexOf("io"), "", 0.1) : null) ?? whole;
}
