// Elements, canvases and messages. Text from a trace only ever becomes a text node.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} spec A tag, with any classes after dots.
 * @param {...(Node | string)} children
 */
export function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

/**
 * @param {string} spec
 * @param {() => unknown} action
 * @param {...(Node | string)} children
 */
export function button(spec, action, ...children) {
  const element = make(spec, ...children);
  element.onclick = () => attempt(action);
  return element;
}

/**
 * A cleared context that counts in CSS pixels.
 * @param {string} id
 */
export function contextOf(id) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  const { clientWidth, clientHeight } = canvas;
  canvas.width = Math.round(clientWidth * devicePixelRatio);
  canvas.height = Math.round(clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** @param {string} text Empty to take the message away. */
export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

/**
 * Whether a request failed only because nobody waits for it any more.
 * @param {unknown} error
 */
export const isWithdrawn = (error) => error instanceof Error && error.name === "AbortError";

let tasks = 0;

/**
 * Runs a task, during which the page counts as busy, and shows its failure.
 * @param {() => unknown} task
 */
export async function attempt(task) {
  tasks++;
  document.body.setAttribute("aria-busy", "true");
  try {
    await task();
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    if (!isWithdrawn(error)) showProblem(error.message);
  } finally {
    document.body.setAttribute("aria-busy", String(--tasks > 0));
  }
}

/** Returns a function that gives a new signal, and aborts the one that it gave before. */
export function latestOnly() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
