// Numbers as text.

/** @type {[string, number][]} Each unit of time, and its digits of nanoseconds. */
const UNITS = [["s", 9], ["ms", 6], ["µs", 3], ["ns", 0]];

/** @param {number} ns */
const unitOf = (ns) => UNITS.find(([, digits]) => Math.abs(ns) >= 10 ** digits) ?? UNITS[3];

/** @param {number} value */
const rounded = (value) => (Math.abs(value) >= 999.5 ? count(value) : String(Number(value.toPrecision(3))));

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en-US");

/**
 * @param {number} number
 * @param {string} one
 */
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** @param {number} number */
export const figure = (number) =>
  number.toLocaleString("en-US", { maximumSignificantDigits: 6, notation: Math.abs(number) < 1e15 ? "standard" : "scientific" });

/** @param {number} ns */
export function duration(ns) {
  const [name, digits] = unitOf(ns);
  return `${rounded(ns / 10 ** digits)} ${name}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.max(Math.floor(Math.log2(size) / 10), 0), 5);
  return `${rounded(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/**
 * A time with every digit down to `step`, made from its digits so that nothing is rounded.
 * @param {number} ns
 * @param {number} step
 * @param {number} largest The time that chooses the unit.
 */
export function moment(ns, step, largest) {
  const [name, digits] = unitOf(largest);
  const all = BigInt(Math.round(Math.abs(ns))).toString().padStart(digits + 1, "0");
  const cut = all.length - digits;
  const decimals = all.slice(cut, cut + Math.max(digits - (String(step).length - 1), 0));
  const groups = decimals.replace(/(\d{3})(?=\d)/g, "$1\u202f");
  return `${ns < 0 ? "−" : ""}${all.slice(0, cut)}${groups && "."}${groups} ${name}`;
}

/** @param {number} ns */
export const exact = (ns) => moment(ns, ns % 1e3 ? 1 : ns % 1e6 ? 1e3 : 1e6, ns);

/**
 * The round times between two, with room for each one's text.
 * @param {number} from
 * @param {number} to
 * @param {number} width In pixels.
 */
export function ticks(from, to, width) {
  const largest = Math.max(Math.abs(from), Math.abs(to));
  let step = 1;
  for (let i = 1; (step * width) / (to - from) < 7 * moment(largest, step, largest).length + 30; i++)
    step = [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => {
    const time = (first + i) * step;
    return { time, text: moment(time, step, largest) };
  });
}
