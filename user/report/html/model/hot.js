// Self and total CPU samples by method or by line.
import { report } from "./data.js";
import { codeOf, forest, keyCount, weigh } from "./stacks.js";
/** @import { Code, Scope } from "./data.js" */
/** @import { Grain } from "./stacks.js" */

/** @typedef {Code & {self: number, total: number, shares: number[]}} Hot */

/**
 * A key that recurses counts once, at its outermost frame.
 * @param {Float64Array} totals By stack.
 * @param {Grain} grain
 */
function totalsByKey(totals, grain) {
  const { firstCallee, nextCallee, keys } = forest();
  const byKey = new Float64Array(keyCount(grain));
  const active = new Uint32Array(keyCount(grain));
  const keyOf = keys[grain];
  const path = [];
  let stack = firstCallee[0];
  while (stack || path.length) {
    if (!stack) {
      const left = path.pop() ?? 0;
      active[keyOf[left]]--;
      stack = nextCallee[left];
    } else if (totals[stack] === 0) {
      stack = nextCallee[stack];
    } else {
      if (active[keyOf[stack]]++ === 0) byKey[keyOf[stack]] += totals[stack];
      path.push(stack);
      stack = firstCallee[stack];
    }
  }
  return byKey;
}

/**
 * @param {Scope} scope
 * @param {Grain} grain
 * @returns {Hot[]} The most self time first.
 */
export function hotCode(scope, grain) {
  const { leaves, totals } = weigh(scope, scope.measures[0]);
  const keyOf = forest().keys[grain];
  /** @type {Map<number, Hot>} */
  const rows = new Map();
  totalsByKey(totals, grain).forEach((total, key) => {
    if (total === 0) return;
    const { name, location } = codeOf(grain, key);
    rows.set(key, { name, location, self: 0, total, shares: report.shares.map(() => 0) });
  });
  for (const { stack, share, amount } of leaves) {
    const row = /** @type {Hot} */ (rows.get(keyOf[stack]));
    row.self += amount;
    row.shares[share] += amount;
  }
  return [...rows.values()].sort((a, b) => b.self - a.self);
}
