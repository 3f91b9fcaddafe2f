// One request's stacks in time order. Time runs to the right, and callees are below their callers.
import { element } from "../../web/dom.js";
import { counted, fixed } from "../../web/words.js";
import { captionsOf, codeOf, forest, fullName } from "../model/stacks.js";
import { stateNamed, STATES } from "../model/states.js";
import { div } from "./cards.js";
/** @import { SlowRequest } from "../model/data.js" */

/** @typedef {{from: number, to: number, stack: number}} Box */

/** Of the whole width. */
const NARROWEST = 0.001;
const TICKS = 5;
/** Of the request's main line. Its other callers are much the same in every request. */
const FIRST_CALLERS = 8;

/** @param {number} seconds */
function inMilliseconds(seconds) {
  return `${fixed(1000 * seconds, seconds < 0.01 ? 1 : 0)} ms`;
}

/**
 * @param {SlowRequest["steps"][number]} step
 * @param {boolean} appOnly
 */
function pathOf([, , whole, own], appOnly) {
  const { caller } = forest();
  const path = [];
  for (let stack = appOnly ? own : whole; stack; stack = caller[stack]) path.unshift(stack);
  return path;
}

/**
 * Of the request's main line, in its longest step there; else 0.
 * @param {SlowRequest} request
 * @param {boolean} appOnly
 */
function depthOfLine({ steps, line }, appOnly) {
  const isLine = (/** @type {number} */ stack) =>
    codeOf("lines", forest().keys.lines[stack]).location === line?.location;
  const longestFirst = steps.toSorted((a, b) => b[1] - a[1]);
  const step = longestFirst.find((each) => pathOf(each, appOnly).some(isLine));
  return step ? pathOf(step, appOnly).findLastIndex(isLine) : 0;
}

/**
 * A frame that is in two steps in a row is one box, over the time between them too.
 * @param {SlowRequest} request
 * @param {boolean} appOnly
 * @returns {Box[][]} By depth.
 */
function boxesOf({ steps }, appOnly) {
  /** @type {Box[][]} */
  const rows = [];
  /** @type {number[]} */
  let before = [];
  for (const step of steps) {
    const [from, length] = step;
    const path = pathOf(step, appOnly);
    path.forEach((stack, depth) => {
      const row = (rows[depth] ??= []);
      if (stack === before[depth]) row[row.length - 1].to = from + length;
      else row.push({ from, to: from + length, stack });
    });
    before = path;
  }
  return rows;
}

/**
 * @param {HTMLElement} box
 * @param {number} from
 * @param {number} to
 * @param {number} length Of the whole.
 */
function placed(box, from, to, length) {
  box.style.left = `${(100 * from) / length}%`;
  box.style.width = `${(100 * (to - from)) / length}%`;
  return box;
}

/**
 * @param {Box} box
 * @param {number} length
 */
function frameBox({ from, to, stack }, length) {
  const key = forest().keys.lines[stack];
  const code = codeOf("lines", key);
  const title = `${fullName(code)}\n${inMilliseconds(to - from)}, from ${inMilliseconds(from)}`;
  const caption = `${captionsOf("lines", key)[0] ?? code.name} ${code.location.split("/").pop()}`;
  return placed(element("span", { title }, caption), from, to, length);
}

/**
 * @param {SlowRequest} request
 * @param {boolean} appOnly
 */
export function flameChart(request, appOnly) {
  const { length, steps } = request;
  const states = steps.map(([from, took, , , name]) => {
    const title = `${name}, ${inMilliseconds(took)}`;
    const piece = element("i", { class: STATES[stateNamed(name)].key, title });
    return placed(piece, from, from + took, length);
  });
  const rows = boxesOf(request, appOnly)
    .map((row) => row.filter(({ from, to }) => to - from >= NARROWEST * length))
    .filter((row) => row.length > 0)
    .map((row) => div("row", ...row.map((box) => frameBox(box, length))));
  const times = Array.from({ length: TICKS }, (_, i) => (length * i) / (TICKS - 1));
  const callers = rows.splice(0, depthOfLine(request, appOnly) - FIRST_CALLERS);
  const summary = element("summary", {}, counted(callers.length, "caller"));
  return div(
    "flame-chart",
    div("ticks", ...times.map((at) => element("span", {}, inMilliseconds(at)))),
    div("row states", ...states),
    callers.length > 0 && element("details", {}, summary, ...callers),
    ...rows,
  );
}
