// How the URL names processes and spans. Their numbers change when the traces are read again, and so
// may a span's depth and the job's start. Their ids, names and recorded times do not.

import { runs } from "./runs.js";

/** @type {(parts: unknown[]) => string} */
const joined = (parts) => parts.map((part) => String(part ?? "").replace(/[%:,]/g, encodeURIComponent)).join(":");

/** @type {(text: string) => string[]} */
const split = (text) => text.split(":").map((part) => part.replace(/%(25|3A|2C)/g, decodeURIComponent));

/** @type {(run: number, process: ProcessIds) => string} */
const nameOfProcess = (run, { host, pid, rank }) => joined([run, host, pid, rank]);

/** @param {string[]} open As in the view. */
export const nameOpen = (open) =>
  open
    .map((key) => key.split(".").map(Number))
    .map(([run, place]) => nameOfProcess(run, runs[run].processes[place]))
    .join(",");

/**
 * Leaves out the processes that these traces do not have.
 * @param {string} text
 */
export function readOpen(text) {
  const keys = new Map(runs.flatMap(({ number, processes }) => processes.map((process, place) => [nameOfProcess(number, process), `${number}.${place}`])));
  return text.split(",").flatMap((name) => keys.get(name) ?? []);
}

/** @param {ChosenSpan} span */
export function nameSpan({ run, process, tid, start, end, nth, cat, name }) {
  const own = [JSON.stringify(tid), BigInt(runs[run].origin) + BigInt(start), end - start, nth, cat, name];
  return `${nameOfProcess(run, runs[run].processes[process])},${joined(own)}`;
}

/**
 * @param {string} text
 * @returns {ChosenSpan | null}
 */
export function readSpan(text) {
  const [owner, own = ""] = text.split(",");
  const [key] = readOpen(owner);
  if (!key || !/^[^:]+:-?\d{1,19}:\d{1,18}:\d{1,9}:[^:]*:[^:]*$/.test(own)) return null;
  const [run, process] = key.split(".").map(Number);
  const [tid, time, length, nth, cat, name] = split(own);
  const start = Number(BigInt(time) - BigInt(runs[run].origin));
  try {
    return { run, process, tid: JSON.parse(tid), name, cat, start, end: start + Number(length), nth: Number(nth), lane: -1 };
  } catch {
    return null;
  }
}
