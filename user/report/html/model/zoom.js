// Names a frame of the flamegraph in the address: by its depth, and a hash of the names that lead
// to it. That is short however deep the frame is, and it holds under other filters.
import { codeOf, forest, fullName } from "./stacks.js";
/** @import { FlameNode, FlameTree } from "./flame_tree.js" */

const [FNV_BASIS, FNV_PRIME] = [0x811c9dc5, 0x01000193];

/**
 * @param {number} hash
 * @param {number} value
 */
function mix(hash, value) {
  const product = Math.imul(hash ^ value, FNV_PRIME);
  return (product ^ (product >>> 15)) >>> 0;
}

/**
 * @param {FlameTree} tree
 * @returns {(keys: number[]) => string}
 */
function hasherFor({ grain }) {
  /** @type {Map<number, number>} */
  const ofKey = new Map();
  const hashOf = (/** @type {number} */ key) => {
    let hash = ofKey.get(key);
    if (hash !== undefined) return hash;
    const letters = Array.from(fullName(codeOf(grain, key)), (letter) => letter.charCodeAt(0));
    ofKey.set(key, (hash = letters.reduce(mix, FNV_BASIS)));
    return hash;
  };
  return (keys) => keys.reduce((hash, key) => mix(hash, hashOf(key)), FNV_BASIS).toString(36);
}

/**
 * @param {FlameTree} tree
 * @param {FlameNode} node
 */
export function zoomOf(tree, node) {
  const keys = [];
  for (let at = node; at.parent; at = at.parent) keys.push(at.key);
  return keys.length ? `${keys.length}-${hasherFor(tree)(keys.reverse())}` : "";
}

/**
 * @param {FlameTree} tree
 * @param {number} depth
 * @returns {number[]} The stacks whose frames, from the root of the tree, may lead to that depth.
 */
function candidates({ inverted, weights }, depth) {
  if (inverted) return [...new Set(weights.leaves.map(({ stack }) => stack))];
  const { caller } = forest();
  const depths = new Uint16Array(caller.length);
  const found = [];
  for (let stack = 1; stack < caller.length; stack++) {
    depths[stack] = depths[caller[stack]] + 1;
    if (depths[stack] === depth && weights.totals[stack] > 0) found.push(stack);
  }
  return found;
}

/**
 * @param {FlameTree} tree
 * @param {string} zoom
 * @returns {FlameNode} The root, if the tree has no such frame.
 */
export function findZoom(tree, zoom) {
  const [digits, wanted] = zoom.split("-");
  if (!wanted) return tree.root;
  const depth = Number(digits);
  const { caller, keys } = forest();
  const hashOf = hasherFor(tree);
  for (const stack of candidates(tree, depth)) {
    const path = [];
    for (let at = stack; at && path.length < depth; at = caller[at])
      path.push(keys[tree.grain][at]);
    if (hashOf(tree.inverted ? path : path.reverse()) !== wanted) continue;
    return path.reduce(
      (node, key) => tree.children(node).find((it) => it.key === key) ?? node,
      tree.root,
    );
  }
  return tree.root;
}
