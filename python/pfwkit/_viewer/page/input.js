// The mouse and the keys, as in Perfetto.

import * as actions from "./actions.js";
import { overviewScale } from "./axis.js";
import { attempt, byId } from "./dom.js";
import { barAt, showTooltip } from "./hover.js";
import { extent } from "./runs.js";
import { GUTTER, plotWidth, rowAt, scale, stage } from "./stage.js";
import { paint } from "./timeline.js";
import { amend, change, pan, view, zoom } from "./view.js";

/** A press that moves less than this many pixels is a click. */
const SLACK = 4;

/** @type {number | null} Where the pointer is over the plot. */
let pointer = null;

/**
 * @typedef {{move: (x: number) => void, drop?: () => void, click?: () => unknown}} Drag
 * @param {string} id
 * @param {(event: PointerEvent) => Drag} begin
 */
function onDrag(id, begin) {
  const element = byId(id);
  element.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const drag = begin(down);
    let hasMoved = false;
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (event) => {
      hasMoved ||= Math.abs(event.offsetX - down.offsetX) >= SLACK;
      if (hasMoved) drag.move(event.offsetX);
    };
    element.onlostpointercapture = () => {
      element.onpointermove = null;
      attempt(() => (hasMoved ? drag.drop?.() : drag.click?.()));
    };
  };
}

/** @type {(down: PointerEvent) => Drag} */
function panning(down) {
  const { from, to } = view;
  const perPixel = (to - from) / plotWidth();
  return { move: (x) => change({ from: from - (x - down.offsetX) * perPixel, to: to - (x - down.offsetX) * perPixel }, true) };
}

/** @type {(down: PointerEvent) => Drag} */
function selecting(down) {
  const row = rowAt(down.offsetY);
  const step = 10 ** Math.max(Math.floor(Math.log10((view.to - view.from) / plotWidth())), 0);
  /** @param {number} x */
  const timeAt = (x) => Math.min(Math.max(Math.round(scale().time(x) / step) * step, view.from), view.to);
  const anchor = timeAt(down.offsetX);
  stage.focus = -1;
  return {
    move(x) {
      stage.dragged = [Math.min(anchor, timeAt(x)), Math.max(anchor, timeAt(x))];
      paint();
    },
    drop() {
      const range = stage.dragged;
      stage.dragged = null;
      if (range && range[0] < range[1]) change({ span: null, range: [row?.run.number ?? 0, ...range] });
    },
    click() {
      if (row?.kind === "strip") return actions.toggle(row);
      if (down.offsetX < GUTTER) return;
      const bar = row?.kind === "spans" || row?.kind === "marks" ? barAt(row, down.offsetX) : undefined;
      if (row?.kind === "marks" && bar) return change({ span: null, range: [row.run.number, bar.start, bar.end] });
      return row && bar ? actions.chooseBar(row, bar) : change({ span: null, range: null });
    },
  };
}

/**
 * Inside the frame a drag moves it, at an edge it moves that edge, and elsewhere it makes a new one.
 * @type {(down: PointerEvent) => Drag}
 */
function framing(down) {
  const axis = overviewScale();
  const { from, to } = view;
  const [start, end] = extent();
  const pressed = axis.time(down.offsetX);
  const [isAtLeft, isAtRight] = [from, to].map((time) => Math.abs(axis.x(time) - down.offsetX) < SLACK);
  const isInside = from < pressed && pressed < to && to - from < end - start && !isAtLeft && !isAtRight;
  const slides = isInside || (isAtLeft && isAtRight);
  const anchor = isAtLeft ? to : isAtRight ? from : pressed;
  return {
    move(x) {
      const time = Math.min(Math.max(axis.time(x), start), end);
      change(slides ? { from: from + time - pressed, to: to + time - pressed } : { from: Math.min(anchor, time), to: Math.max(anchor, time) }, true);
    },
    click: () => change({ from: pressed - (to - from) / 2, to: pressed + (to - from) / 2 }),
  };
}

/** @param {WheelEvent} event */
function onWheel(event) {
  const pixels = event.deltaMode ? 30 : 1;
  const isOverview = event.target === byId("overview");
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(((event.deltaX || event.deltaY) * pixels) / plotWidth());
  else if (event.ctrlKey || event.metaKey || event.target !== byId("tracks"))
    zoom(2 ** ((event.deltaY * pixels) / 250), isOverview ? (view.from + view.to) / 2 : scale().time(Math.max(event.offsetX, GUTTER)));
  else return;
  event.preventDefault();
}

const pivot = () => (pointer === null ? (view.from + view.to) / 2 : scale().time(pointer));

/** @type {Record<string, (steps: number) => void>} By the key's place, whatever the layout. */
const MOVES = {
  KeyW: (steps) => zoom(0.8 ** steps, pivot()),
  KeyS: (steps) => zoom(1.25 ** steps, pivot()),
  KeyA: (steps) => pan(-0.08 * steps),
  KeyD: (steps) => pan(0.08 * steps),
};

/** @type {Set<string>} */
const held = new Set();
let isMoving = false;

/**
 * A tap is one step, and a key that stays down goes on smoothly.
 * @param {string} code
 */
async function move(code) {
  const MS_OF_STEP = 70;
  if (held.has(code)) return;
  held.add(code);
  MOVES[code](1);
  if (isMoving) return;
  isMoving = true;
  await new Promise((resolve) => setTimeout(resolve, 2 * MS_OF_STEP));
  for (let before = performance.now(); held.size; ) {
    await new Promise(requestAnimationFrame);
    const steps = Math.min((performance.now() - before) / MS_OF_STEP, 2);
    before = performance.now();
    held.forEach((each) => MOVES[each](steps));
  }
  isMoving = false;
}

export const showKeys = () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal();

/** @type {Record<string, () => unknown>} */
const KEYS = {
  0: actions.showWholeJob,
  c: actions.toggleFit,
  f: actions.zoomToChosen,
  m: () => change({ span: null, range: view.span ? [view.span.run, view.span.start, view.span.end] : [0, view.from, view.to] }),
  n: () => actions.goToMatch("next"),
  N: () => actions.goToMatch("previous"),
  "/": () => byId("query").focus(),
  "?": showKeys,
  Escape: () => change(view.span || view.range ? { span: null, range: null } : { query: "", finding: "" }),
};

/** @param {number} step As for chooseInRow. */
function actOnRow(step) {
  const row = stage.rows[stage.focus];
  if (row?.kind === "strip" && (!step || step > 0 !== row.isOpen)) return actions.toggle(row);
  if (row?.kind === "spans") return actions.chooseInRow(row, step);
}

/** @type {Record<string, () => unknown>} Unless a control has the focus. */
const ROW_KEYS = {
  ArrowDown: () => actions.moveFocus(1),
  ArrowUp: () => actions.moveFocus(-1),
  ArrowRight: () => actOnRow(1),
  ArrowLeft: () => actOnRow(-1),
  Enter: () => actOnRow(0),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, dialog")) return;
  const action = MOVES[event.code] ? () => void move(event.code) : KEYS[event.key] ?? (target.matches("body, #scroller") && ROW_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  attempt(action);
}

export function listen() {
  const [tracks, scroller] = [byId("tracks"), byId("scroller")];
  onDrag("tracks", (down) => (down.shiftKey ? panning : selecting)(down));
  onDrag("ruler", panning);
  onDrag("overview", framing);
  for (const id of ["tracks", "ruler", "overview"]) byId(id).addEventListener("wheel", onWheel, { passive: false });
  tracks.onmousemove = (event) => {
    pointer = event.offsetX >= GUTTER ? event.offsetX : null;
    showTooltip(event.buttons ? undefined : rowAt(event.offsetY), event);
  };
  tracks.onmouseleave = (event) => {
    pointer = null;
    showTooltip(undefined, event);
  };
  scroller.onscroll = () => Math.abs(scroller.scrollTop - view.scroll) >= 1 && amend({ scroll: Math.round(scroller.scrollTop) });
  addEventListener("keydown", onKey);
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
}
