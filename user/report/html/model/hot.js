// Self and total weights by method or by line, and the callers and callees of one.
import { report } from "./data.js";
import { ownStackOf, weigh } from "./selection.js";
import { codeOf, covered, forest, keyCount } from "./stacks.js";
/** @import { Code } from "./data.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Grain, Weights } from "./stacks.js" */

/** @typedef {Code & {self: number, total: number, shares: number[]}} Hot */

/**
 * A key that recurses counts once, at its outermost frame.
 * @param {Float64Array} totals By stack.
 * @param {number} count Of keys.
 * @param {(stack: number) => number} keyOf -1 for a stack that counts for none.
 */
export function totalsByKey(totals, count, keyOf) {
  const { firstCallee, nextCallee } = forest();
  const byKey = new Float64Array(count);
  const active = new Uint32Array(count);
  const path = [];
  let stack = firstCallee[0];
  while (stack || path.length) {
    if (!stack) {
      const left = path.pop() ?? 0;
      const key = keyOf(left);
      if (key >= 0) active[key]--;
      stack = nextCallee[left];
    } else if (totals[stack] === 0) {
      stack = nextCallee[stack];
    } else {
      const key = keyOf(stack);
      if (key >= 0 && active[key]++ === 0) byKey[key] += totals[stack];
      path.push(stack);
      stack = firstCallee[stack];
    }
  }
  return byKey;
}

/**
 * Of the application alone, a gem's time is its caller's own.
 * @param {Selection} selection
 * @param {Grain} grain
 * @returns {Hot[]} The most self time first.
 */
export function hotCode(selection, grain, measure = selection.cpu) {
  const { leaves, totals } = weigh(selection.leaves(measure));
  const keyOf = forest().keys[grain];
  /** @type {Map<number, Hot>} */
  const rows = new Map();
  totalsByKey(totals, keyCount(grain), (stack) => keyOf[stack]).forEach((total, key) => {
    if (total === 0) return;
    const { name, location } = codeOf(grain, key);
    rows.set(key, { name, location, self: 0, total, shares: report.shares.map(() => 0) });
  });
  for (const leaf of leaves) {
    const stack = (selection.appOnly && ownStackOf(leaf)) || leaf.stack;
    const row = /** @type {Hot} */ (rows.get(keyOf[stack]));
    row.self += leaf.amount;
    row.shares[leaf.share] += leaf.amount;
  }
  return [...rows.values()].sort((a, b) => b.self - a.self);
}

/**
 * What calls some code, and what that calls. A count is in a row once, however often the call
 * recurs in its stack.
 * @param {Weights} weights
 * @param {boolean[]} isIt By line.
 * @param {Grain} grain Of the callers.
 */
export function callsOf({ leaves, totals }, isIt, grain) {
  const { caller, keys } = forest();
  const endsInIt = (/** @type {number} */ stack) => stack > 0 && isIt[keys.lines[stack]];
  /**
   * @param {Grain} by
   * @param {(stack: number) => number} frameOf The stack whose last frame is the row, or 0.
   */
  const rows = (by, frameOf) => {
    const sums = totalsByKey(totals, keyCount(by), (stack) => {
      const frame = frameOf(stack);
      return frame ? keys[by][frame] : -1;
    });
    const found = [...sums.keys()].filter((key) => sums[key] > 0);
    const all = found.map((key) => ({ ...codeOf(by, key), count: sums[key] }));
    return all.sort((a, b) => b.count - a.count);
  };
  const isUnder = covered("lines", isIt);
  return {
    callers: rows(grain, (stack) => (endsInIt(stack) ? caller[stack] : 0)),
    callees: rows("methods", (stack) => (endsInIt(caller[stack]) ? stack : 0)),
    lines: rows("lines", (stack) => (endsInIt(stack) ? stack : 0)),
    under: leaves.filter(({ stack }) => isUnder[stack]),
    own: leaves.filter(({ stack }) => endsInIt(stack)),
  };
}
