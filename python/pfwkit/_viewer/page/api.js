// The server's questions. URLs are relative, so each has the token.

export const JOB_LANES = { read: 0, write: 1, steps: 2, phases: 3 };
const BAR_BYTES = 32;
const VALUE_BYTES = 24;

let load = 0;

/** Aborted while the traces are read again, when no question about the last reading has an answer. */
let reading = new AbortController();

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is pfw serve still running?");
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  throw new Error(isJson ? (await response.json()).error : await response.text());
}

/**
 * With "POST" the server reads the traces again.
 * @returns {Promise<ServerState>}
 */
export async function serverState(method = "GET") {
  return (await request("state", { method })).json();
}

/** Withdraws the questions that are under way, and all later ones until useLoad. */
export const leaveLoad = () => reading.abort();

/**
 * @param {ServerState} state
 * @returns {Promise<Summary[]>}
 */
export const summariesOf = (state) => Promise.all(state.names.map(async (_, run) => (await request(`${state.load}/${run}/summary`, {})).json()));

/** @param {number} number Of the reading of the traces that later questions are about. */
export function useLoad(number) {
  load = number;
  reading = new AbortController();
}

/**
 * @param {number} run
 * @param {string} question
 * @param {Record<string, any>} parameters
 * @param {AbortSignal} [signal]
 */
export function fetchAnswer(run, question, parameters, signal) {
  const own = new AbortController();
  for (const cause of [reading.signal, signal]) {
    if (cause?.aborted) own.abort();
    cause?.addEventListener("abort", () => own.abort(), { signal: own.signal });
  }
  return request(`${load}/${run}/${question}?${new URLSearchParams(parameters)}`, { signal: own.signal });
}

/** @type {(...args: Parameters<typeof fetchAnswer>) => Promise<any>} */
export const ask = async (...args) => (await fetchAnswer(...args)).json();

/**
 * @param {number} run
 * @param {{lanes: number[], from: number, to: number, columns: number, query: string}} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<Drawn[]>} For each of the lanes.
 */
export async function picture(run, parameters, signal) {
  const buffer = await (await fetchAnswer(run, "picture", parameters, signal)).arrayBuffer();
  const whole = new DataView(buffer);
  let at = 0;
  const parts = parameters.lanes.map(() => {
    const size = whole.getUint32(at, true);
    at += 8 + size;
    return new DataView(buffer, at - size, size);
  });
  const labels = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, at)));
  const { from, to, columns } = parameters;
  return parts.map((data) => ({ from, to, columns, data, labels }));
}

/**
 * @param {Drawn | undefined} drawn
 * @returns {Bar[]}
 */
export function barsOf(drawn) {
  const bars = [];
  for (let at = 0; drawn && at < drawn.data.byteLength; at += BAR_BYTES) {
    const { data } = drawn;
    bars.push({
      start: data.getFloat64(at, true),
      end: data.getFloat64(at + 8, true),
      busy: data.getFloat64(at + 16, true),
      count: data.getUint32(at + 24, true),
      label: data.getUint32(at + 28, true),
    });
  }
  return bars;
}

/**
 * The column that has a time, or -1.
 * @param {Drawn} drawn
 * @param {number} time
 */
export function columnAt(drawn, time) {
  const column = Math.floor(((time - drawn.from) / (drawn.to - drawn.from)) * drawn.columns);
  return column >= 0 && column < drawn.columns ? column : -1;
}

/**
 * A column's mean, least and most, which are NaN where there is no value.
 * @param {Drawn} drawn
 * @param {number} column
 */
export const valuesAt = (drawn, column) =>
  [0, 8, 16].map((at) => drawn.data.getFloat64(column * VALUE_BYTES + at, true));

/**
 * A strip's bytes: for each column, each part's share of 255.
 * @param {Drawn} drawn
 */
export const sharesOf = ({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
