// What a thread was doing: running, in the GC, or in one kind of wait.
import { report, shareNamed } from "./data.js";
import { rowOf } from "./selection.js";
/** @import { Leaf } from "./stacks.js" */

/** Each key names a colour in the style sheet. */
export const STATES = [
  { key: "running", name: "running" },
  { key: "gc", name: "GC" },
  ...report.waitKinds.map(({ key, name }) => ({ key: `wait-${key}`, name })),
];

const [GC, WAITING] = ["gc", "waiting"].map(shareNamed);

/** @param {string} name */
export function stateNamed(name) {
  return STATES.findIndex((state) => state.name === name);
}

/** @param {Pick<Leaf, "at" | "share">} leaf */
export function stateOf(leaf) {
  if (leaf.share !== WAITING) return Number(leaf.share === GC);
  return stateNamed(report.counts.rows[rowOf(leaf)][2]);
}
