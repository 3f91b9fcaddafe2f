// A selection's counts, summed by one of their labels.
import { report } from "./data.js";
import { totalsByKey } from "./hot.js";
import { gemOf, ownStackOf, rowOf, weigh, wholeStackOf } from "./selection.js";
import { codeOf, forest } from "./stacks.js";
/** @import { Leaf } from "./stacks.js" */

/** @typedef {{count: number, shares: number[]}} Sum */

/** @returns {Sum} */
export function noSum() {
  return { count: 0, shares: report.shares.map(() => 0) };
}

/**
 * @template Key
 * @param {Leaf[]} leaves
 * @param {(leaf: Leaf) => Key} keyOf
 * @returns {Map<Key, Sum>} The largest first.
 */
export function sumBy(leaves, keyOf) {
  /** @type {Map<Key, Sum>} */
  const sums = new Map();
  for (const leaf of leaves) {
    const key = keyOf(leaf);
    let sum = sums.get(key);
    if (!sum) sums.set(key, (sum = noSum()));
    sum.count += leaf.amount;
    sum.shares[leaf.share] += leaf.amount;
  }
  return new Map([...sums].sort((a, b) => b[1].count - a[1].count));
}

/** @param {Leaf[]} leaves */
export function sharesOf(leaves) {
  return (sumBy(leaves, () => 0).get(0) ?? noSum()).shares;
}

/**
 * By exit site, wait, interpreted method or kind of native time. The detail is the instruction, or
 * the kind of wait.
 * @param {Leaf[]} leaves
 */
export function byRow(leaves) {
  return [...sumBy(leaves, rowOf)].flatMap(([row, { count }]) => {
    if (row < 0) return [];
    const [name, location, detail] = report.counts.rows[row];
    return [{ name, location, detail, count }];
  });
}

/**
 * Those gems that any of the time was spent in.
 * @param {Leaf[]} leaves
 */
export function byGem(leaves) {
  const { gems, gemEntries } = report.counts;
  const { methods } = forest().keys;
  const gemOfMethod = new Int32Array(report.stacks.methods.length).fill(-1);
  for (let at = 0; at < gemEntries.length; at += 2) {
    gemOfMethod[methods[gemEntries[at]]] = gemEntries[at + 1];
  }
  const { totals } = weigh(leaves.map((leaf) => ({ ...leaf, stack: wholeStackOf(leaf) })));
  const under = totalsByKey(totals, gems.length, (stack) => gemOfMethod[methods[stack]]);
  return Array.from(sumBy(leaves, gemOf), ([gem, { count }]) => ({
    name: gems[gem],
    self: count,
    total: under[gem] || count,
  }));
}

/**
 * The application's lines, each with the time of the gems that it calls. A block shares its line
 * with its method.
 * @param {Leaf[]} leaves
 */
export function byOwnLine(leaves) {
  const { lines } = forest().keys;
  /** @type {Map<string, {key: number, leaves: Leaf[]}>} */
  const byLine = new Map();
  for (const [key, own] of Map.groupBy(leaves.filter(ownStackOf), (it) => lines[ownStackOf(it)])) {
    const { name, location } = codeOf("lines", key);
    const id = report.stacks.lines[2 * key + 1] ? location : `${name}\n${location}`;
    const other = byLine.get(id) ?? { key, leaves: [] };
    byLine.set(id, { key: Math.min(key, other.key), leaves: other.leaves.concat(own) });
  }
  const rows = Array.from(byLine.values(), (line) => {
    const gems = [...sumBy(line.leaves, gemOf)];
    const count = gems.reduce((all, [, sum]) => all + sum.count, 0);
    return { ...codeOf("lines", line.key), count, gem: report.counts.gems[gems[0][0]] };
  });
  return rows.sort((a, b) => b.count - a.count);
}
