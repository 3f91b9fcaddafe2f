// The recording's stacks as a tree in flat arrays, and the names of their frames.
import { report } from "./data.js";
/** @import { Code } from "./data.js" */

/** @typedef {"methods" | "lines"} Grain What frames are told apart by. */

/** @type {[grain: Grain, label: string][]} */
export const GRAINS = [
  ["methods", "Methods"],
  ["lines", "Lines"],
];

/**
 * @typedef {object} Forest Indexed by stack. 0 is the root, and also ends a list of callees.
 * @property {Uint32Array} caller Always a smaller index.
 * @property {Uint32Array} firstCallee
 * @property {Uint32Array} nextCallee
 * @property {Record<Grain, Uint32Array>} keys The method or line of its last frame.
 */

/**
 * @typedef {object} Leaf What the filters leave of one count.
 * @property {number} at Where the count is in the data.
 * @property {number} thread
 * @property {number} stack
 * @property {number} share
 * @property {number} amount
 */

/**
 * @typedef {object} Weights
 * @property {Leaf[]} leaves
 * @property {Float64Array} totals By stack, with its callees'.
 */

/** @type {Forest | undefined} */
let builtForest;

export function forest() {
  if (builtForest) return builtForest;
  const { tree, lines } = report.stacks;
  const count = tree.length / 2 + 1;
  const [caller, firstCallee, nextCallee, methodKeys, lineKeys] = Array.from(
    { length: 5 },
    () => new Uint32Array(count),
  );
  for (let stack = 1; stack < count; stack++) {
    caller[stack] = stack - tree[2 * stack - 2];
    lineKeys[stack] = tree[2 * stack - 1];
    methodKeys[stack] = lines[2 * lineKeys[stack]];
    nextCallee[stack] = firstCallee[caller[stack]];
    firstCallee[caller[stack]] = stack;
  }
  builtForest = { caller, firstCallee, nextCallee, keys: { methods: methodKeys, lines: lineKeys } };
  return builtForest;
}

/** @param {Grain} grain */
export function keyCount(grain) {
  return grain === "methods" ? report.stacks.methods.length : report.stacks.lines.length / 2;
}

/**
 * @param {Grain} grain
 * @param {number} key
 */
function methodOf(grain, key) {
  const { methods, lines } = report.stacks;
  return methods[grain === "methods" ? key : lines[2 * key]];
}

/**
 * @param {Grain} grain
 * @param {number} key
 * @returns {Code}
 */
export function codeOf(grain, key) {
  const { lines, paths } = report.stacks;
  const [name, path, firstLine] = methodOf(grain, key);
  const line = grain === "methods" ? firstLine : lines[2 * key + 1];
  return { name, location: locationOf(paths[path], line) };
}

/**
 * Ever shorter names. The first is the label alone, which is what an exit site goes by.
 * @param {Grain} grain
 * @param {number} key
 */
export function captionsOf(grain, key) {
  const [, , , ...captions] = methodOf(grain, key);
  return captions;
}

/**
 * @param {?string} path
 * @param {?number} line
 */
export function locationOf(path, line) {
  return path && line ? `${path}:${line}` : (path ?? "");
}

/** @param {Code} code */
export function fullName({ name, location }) {
  return location ? `${name} - ${location}` : name;
}

/**
 * Adds each stack's weight to all of its callers.
 * @param {Float64Array} weights
 */
export function accumulate(weights) {
  const { caller } = forest();
  for (let stack = weights.length - 1; stack > 0; stack--) weights[caller[stack]] += weights[stack];
  return weights;
}

/**
 * @param {Grain} grain
 * @param {boolean[]} keys
 * @returns {Uint8Array} By stack: whether any of its frames has one of the keys.
 */
export function covered(grain, keys) {
  const { caller } = forest();
  const keyOf = forest().keys[grain];
  const under = new Uint8Array(caller.length);
  for (let stack = 1; stack < caller.length; stack++) {
    under[stack] = under[caller[stack]] || Number(keys[keyOf[stack]]);
  }
  return under;
}
