// The flamegraph's tree, from the roots down or from the leaves up. A node's children are worked
// out when they are first wanted, so the cost follows what is on the screen.
import { matches } from "../../web/search.js";
import { sum } from "../../web/words.js";
import { report } from "./data.js";
import { accumulate, captionsOf, codeOf, covered, forest, fullName, keyCount } from "./stacks.js";
/** @import { Grain, Weights } from "./stacks.js" */

/**
 * @typedef {object} FlameNode
 * @property {number} key -1 for the root.
 * @property {?FlameNode} parent
 * @property {number} depth
 * @property {number} start Its distance from the left edge.
 * @property {number} total
 * @property {number[]} shares
 * @property {number[]} stacks Those whose last frame it stands for.
 * @property {number[]} leaves When inverted, the leaf that each of those leads to.
 * @property {FlameNode[]} [children] The largest first.
 */

/**
 * @param {number} key
 * @param {?FlameNode} parent
 * @returns {FlameNode}
 */
function newNode(key, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  const shares = report.shares.map(() => 0);
  return { key, parent, depth, start: 0, total: 0, shares, stacks: [], leaves: [] };
}

export class FlameTree {
  /**
   * @param {Weights} weights
   * @param {Grain} grain
   * @param {boolean} inverted
   */
  constructor(weights, grain, inverted) {
    this.weights = weights;
    this.grain = grain;
    this.inverted = inverted;
    this.root = newNode(-1, null);
    this.root.stacks = [0];
    /** @type {Map<number, Float64Array>} Each share's weight by stack, with its callees'. */
    this.byShare = new Map();
    for (const { stack, share, amount } of weights.leaves) {
      this.root.shares[share] += amount;
      if (inverted) continue;
      const ofShare = this.byShare.get(share) ?? new Float64Array(weights.totals.length);
      ofShare[stack] += amount;
      this.byShare.set(share, ofShare);
    }
    this.byShare.forEach(accumulate);
    this.root.total = sum(this.root.shares);
  }

  /** @param {FlameNode} node */
  code(node) {
    return node.parent ? codeOf(this.grain, node.key) : { name: "all", location: "" };
  }

  /** @param {FlameNode} node From the longest, which has its file, to the shortest. */
  captions(node) {
    if (!node.parent) return ["all"];
    const { name, location } = this.code(node);
    return [`${name}  ${location.split("/").at(-1)}`, ...captionsOf(this.grain, node.key)];
  }

  /** @param {FlameNode} node */
  children(node) {
    if (node.children) return node.children;
    const keyOf = forest().keys[this.grain];
    /** @type {Map<number, FlameNode>} */
    const byKey = new Map();
    const join = (/** @type {number} */ stack) => {
      let child = byKey.get(keyOf[stack]);
      if (!child) byKey.set(keyOf[stack], (child = newNode(keyOf[stack], node)));
      child.stacks.push(stack);
      return child;
    };
    if (this.inverted) this.joinCallers(node, join);
    else this.joinCallees(node, join);

    node.children = [...byKey.values()];
    for (const child of node.children) child.total = sum(child.shares);
    node.children.sort((a, b) => b.total - a.total || a.key - b.key);
    let start = node.start;
    for (const child of node.children) {
      child.start = start;
      start += child.total;
    }
    return node.children;
  }

  /**
   * @param {FlameNode} node
   * @param {(stack: number) => FlameNode} join
   */
  joinCallees(node, join) {
    const { firstCallee, nextCallee } = forest();
    const byShare = [...this.byShare];
    for (const stack of node.stacks) {
      for (let callee = firstCallee[stack]; callee; callee = nextCallee[callee]) {
        if (this.weights.totals[callee] === 0) continue;
        const { shares } = join(callee);
        for (const [share, weights] of byShare) shares[share] += weights[callee];
      }
    }
  }

  /**
   * @param {FlameNode} node
   * @param {(stack: number) => FlameNode} join
   */
  joinCallers(node, join) {
    const { caller } = forest();
    const { leaves } = this.weights;
    const add = (/** @type {number} */ stack, /** @type {number} */ leaf) => {
      if (!stack) return;
      const child = join(stack);
      child.leaves.push(leaf);
      child.shares[leaves[leaf].share] += leaves[leaf].amount;
    };
    if (node.parent) node.leaves.forEach((leaf, i) => add(caller[node.stacks[i]], leaf));
    else leaves.forEach(({ stack }, leaf) => add(stack, leaf));
  }

  /**
   * @param {string} query
   * @returns {boolean[]} By key.
   */
  search(query) {
    const names = Array.from({ length: keyCount(this.grain) }, (_, key) =>
      fullName(codeOf(this.grain, key)),
    );
    return matches(query, names);
  }

  /**
   * The part of a node's weight that has a match in it or below it, drawn or not, counted once.
   * @param {boolean[]} keys
   * @param {FlameNode} node
   */
  matched(keys, node) {
    const { leaves, totals } = this.weights;
    if (this.inverted) {
      const under = covered(this.grain, keys);
      if (!node.parent) return sum(leaves.map(({ stack, amount }) => under[stack] * amount));
      return sum(node.leaves.map((leaf, i) => under[node.stacks[i]] * leaves[leaf].amount));
    }
    const { caller } = forest();
    const keyOf = forest().keys[this.grain];
    const below = new Float64Array(caller.length);
    for (let stack = caller.length - 1; stack > 0; stack--) {
      if (keys[keyOf[stack]]) below[stack] = totals[stack];
      below[caller[stack]] += below[stack];
    }
    return sum(node.stacks.map((stack) => below[stack]));
  }
}
