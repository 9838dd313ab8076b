// A flame graph, from the paths of a merged call tree.

import { make } from "./dom.js";
import { counted, duration, percent } from "./format.js";

const COLORS = ["#9ecae9", "#ffbf79", "#a5dba0", "#ffb3ae", "#d6b5e0", "#f2dc82", "#a8d5cf", "#d8b5a5"];
const HEIGHT = 18;

/**
 * @typedef {{id: number, parent_id: number, level: number, name: string, category: string, calls: number,
 *   total_us: number, self_us: number}} CallPath
 * @param {CallPath[]} paths Each comes after its parent.
 */
export function flameGraph(paths) {
  /** @type {Map<number, number>} The time of each path's children. */
  const inside = new Map();
  for (const path of paths) inside.set(path.parent_id, (inside.get(path.parent_id) ?? 0) + path.total_us);
  const whole = inside.get(0) ?? 0;
  /** Where a path's next child starts, and its share of the width for a microsecond. */
  const places = new Map([[0, { left: 0, factor: 1 / whole }]]);
  const categories = [...new Set(paths.map(({ category }) => category))];
  const graph = make("div.flame");
  let levels = 0;
  for (const path of paths) {
    const parent = places.get(path.parent_id);
    if (!parent || !path.total_us) continue;
    const width = path.total_us * parent.factor;
    // Children that overlap can be longer than their parent, and then shrink to fit.
    places.set(path.id, { left: parent.left, factor: width / Math.max(inside.get(path.id) ?? 0, path.total_us) });
    const frame = make("div", path.name);
    const background = COLORS[categories.indexOf(path.category) % COLORS.length];
    Object.assign(frame.style, { left: `${100 * parent.left}%`, width: `${100 * width}%`, top: `${HEIGHT * path.level}px`, background });
    frame.title = `${path.name}\n${duration(path.total_us * 1000)} (${percent(path.total_us / whole)}) in ${counted(path.calls, "call")}; self ${duration(path.self_us * 1000)}`;
    graph.append(frame);
    parent.left += width;
    levels = Math.max(levels, path.level + 1);
  }
  graph.style.height = `${HEIGHT * levels}px`;
  return levels ? graph : make("p", "No span here has a duration.");
}
