// The recording's stacks as a tree in flat arrays, and the weights that a choice puts on them.
import { report } from "./data.js";
/** @import { Code, Measure, Scope } from "./data.js" */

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
 * @typedef {object} Weights
 * @property {{stack: number, share: number, amount: number}[]} leaves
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
 * @param {Scope} scope
 * @param {Measure} measure
 * @param {?number} [onlyThread]
 * @returns {Weights}
 */
export function weigh(scope, measure, onlyThread = null) {
  const { counts, threads } = report.stacks;
  const members = new Set(scope.processes);
  const picked = threads.map(([process], i) => members.has(process) && (onlyThread ?? i) === i);
  const parts = partsByColumn(measure);
  const leaves = [];
  const totals = new Float64Array(forest().caller.length);
  for (let at = 0; at < counts.length; at += 4) {
    const part = parts.get(counts[at + 2]);
    if (!part || counts[at + 3] === 0 || !picked[counts[at]]) continue;
    const amount = counts[at + 3] * part.scale;
    leaves.push({ stack: counts[at + 1], share: part.share, amount });
    totals[counts[at + 1]] += amount;
  }
  return { leaves, totals: accumulate(totals) };
}

/**
 * @param {Scope} scope
 * @returns {number[]} Its threads that have any count, the one with the most samples first.
 */
export function busiestThreads(scope) {
  const { counts, threads } = report.stacks;
  const members = new Set(scope.processes);
  const sampled = partsByColumn(scope.measures[0]);
  const samples = new Map();
  for (let at = 0; at < counts.length; at += 4) {
    if (!members.has(threads[counts[at]][0])) continue;
    const amount = sampled.has(counts[at + 2]) ? counts[at + 3] : 0;
    samples.set(counts[at], (samples.get(counts[at]) ?? 0) + amount);
  }
  return [...samples].sort((a, b) => b[1] - a[1]).map(([thread]) => thread);
}

/** @param {Measure} measure */
function partsByColumn({ parts }) {
  return new Map(parts.map((part) => [part.column, part]));
}
