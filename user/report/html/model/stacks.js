// The recording's stacks as a tree in flat arrays, and the weights that a choice puts on them.
import { report } from "./data.js";
import { ESTIMATED_EXITS, EXITS, PLACE_COUNT, SHARES, WAITING } from "../parts/shares.js";
import { locationOf } from "../../web/words.js";

/** @typedef {"methods" | "lines"} Grain What frames are told apart by. */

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
 * @returns {import("./data.js").Code}
 */
export function codeOf(grain, key) {
  const { methods, lines, paths } = report.stacks;
  const [name, path, firstLine] = methods[grain === "methods" ? key : lines[2 * key]];
  const line = grain === "methods" ? firstLine : lines[2 * key + 1];
  return { name, location: locationOf(paths[path], line) };
}

/** @param {import("./data.js").Code} code */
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
 * Waits come out in the unit of samples.
 * @param {import("./data.js").Scope} scope
 * @param {import("./data.js").Source} source
 * @param {?number} [onlyThread]
 * @returns {Weights}
 */
export function weigh(scope, source, onlyThread = null) {
  const { counts, threads } = report.stacks;
  const members = new Set(scope.processes);
  const picked = threads.map(([process], i) => members.has(process) && (onlyThread ?? i) === i);
  const scales = new Array(SHARES.length + 1).fill(0);
  if (source === "exits") scales[scope.exits.trust === "estimate" ? ESTIMATED_EXITS : EXITS] = 1;
  else scales.fill(1, 0, PLACE_COUNT);
  if (source === "wall") scales[WAITING] = (report.recording.rate_hz ?? 0) / 1e9;

  const leaves = [];
  const totals = new Float64Array(forest().caller.length);
  for (let at = 0; at < counts.length; at += 4) {
    const amount = counts[at + 3] * scales[counts[at + 2]];
    if (amount === 0 || !picked[counts[at]]) continue;
    leaves.push({ stack: counts[at + 1], share: Math.min(counts[at + 2], EXITS), amount });
    totals[counts[at + 1]] += amount;
  }
  return { leaves, totals: accumulate(totals) };
}
