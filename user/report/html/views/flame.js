// The flamegraph with its controls.
import { button, element } from "../../web/dom.js";
import { percent, sum } from "../../web/words.js";
import { address, amend, go, link, push } from "../model/address.js";
import {
  choiceOf,
  chosenGrain,
  codeIn,
  grainInAddress,
  keysOf,
  NO_CHOICE,
} from "../model/chosen.js";
import { report } from "../model/data.js";
import { FlameTree } from "../model/flame_tree.js";
import { weigh } from "../model/selection.js";
import { fullName, GRAINS } from "../model/stacks.js";
import { sumBy } from "../model/sums.js";
import { findZoom, zoomOf } from "../model/zoom.js";
import { div, menu, remark, segments } from "../parts/cards.js";
import { FlameCanvas } from "../parts/flame_canvas.js";
import { amountInWords, chosenMeasure, measureSwitch } from "../parts/measures.js";
import { legend, splitInWords } from "../parts/shares.js";
import { codeCell } from "../parts/table.js";
/** @import { Address } from "../model/address.js" */
/** @import { Code, Measure } from "../model/data.js" */
/** @import { FlameNode } from "../model/flame_tree.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Grain, Leaf } from "../model/stacks.js" */

const LISTED_THREADS = 200;

/**
 * Goes to the flamegraph, with one method or line marked. Unless the changes say otherwise, that
 * has CPU time from the top down, and the frames of gems, in which the code may be.
 * @param {Code} code
 * @param {Grain} grain
 * @param {Partial<Address>} [changes]
 */
export function openInFlame(code, grain, changes) {
  const plain = {
    measure: report.scopes[0].measures[0].name,
    inverted: "",
    thread: "",
    zoom: "",
    app: "",
  };
  go({
    view: "flamegraph",
    ...plain,
    ...grainInAddress(grain),
    ...choiceOf(code, grain),
    ...changes,
  });
}

/**
 * @param {Measure} measure
 * @param {FlameTree} tree
 * @param {FlameNode} node
 */
function frameDetails(measure, tree, node) {
  const self = node.total - sum(tree.children(node).map(({ total }) => total));
  const all = tree.root.total;
  const amount = `${amountInWords(measure, node.total)}, ${percent(node.total, all, 2)}`;
  const here = !tree.inverted && self >= 0.5 ? `; self ${percent(self, all, 2)}` : "";
  const split = measure.parts.length > 1 && splitInWords(node.shares);
  const callers = { view: "callers", ...choiceOf(tree.code(node), tree.grain) };
  return [
    div("code", codeCell(tree.code(node))),
    div("amounts", element("strong", {}, amount + here), element("span", {}, split)),
    ...(node.parent ? [link(callers, { class: "onward" }, "Callers and callees")] : []),
  ];
}

/** @param {Leaf} leaf A thread has an entry for each of its endpoints, all with its name. */
function threadOf({ thread }) {
  return report.counts.threads[thread][1];
}

/** @param {Selection} selection A thread of a process that it leaves out is no longer chosen. */
function chosenThread({ scope }) {
  const thread = report.counts.threads.find(([, name]) => name === address.thread);
  return thread && scope.processes.includes(thread[0]) ? address.thread : "";
}

/**
 * @param {Selection} selection
 * @param {Leaf[]} leaves
 * @param {string} chosen
 */
function threadMenu(selection, leaves, chosen) {
  const busiest = [selection.leaves(), leaves].flatMap((each) => [...sumBy(each, threadOf).keys()]);
  /** @type {[string, string][]} */
  const choices = [["", "All threads"]];
  for (const name of new Set([...[...new Set(busiest)].slice(0, LISTED_THREADS), chosen])) {
    if (name) choices.push([name, name]);
  }
  return menu("Thread", choices, chosen, (thread) => go({ thread }));
}

/** @param {Selection} selection */
function flameSwitches(selection) {
  /** @type {[string, string][]} */
  const directions = [
    ["", "Top down"],
    ["1", "Inverted"],
  ];
  return [
    measureSwitch(selection),
    segments("Direction", directions, address.inverted && "1", (inverted) =>
      go({ inverted, zoom: "" }),
    ),
    segments("Frames", GRAINS, chosenGrain(), (grain) =>
      go({ ...grainInAddress(grain), zoom: "" }),
    ),
  ];
}

/**
 * @param {Selection} selection
 * @param {Measure} measure
 * @param {FlameTree} tree
 */
function flameKey({ scope }, measure, { root }) {
  if (measure.note) return remark(measure.note);
  return root.total === 0 ? remark(`No ${measure.unit[1]}.`) : legend(root.shares, scope, measure);
}

/**
 * @param {FlameCanvas} graph
 * @returns {string} How much of it the matches have.
 */
function matchedInWords({ tree, zoomed, matches }) {
  if (!matches) return "";
  const share = (/** @type {FlameNode} */ node) =>
    percent(tree.matched(matches, node), node.total, 2);
  if (!zoomed.parent) return `Matched ${share(zoomed)}`;
  return `Matched ${share(zoomed)} of the zoomed frame, ${share(tree.root)} of all`;
}

/** @param {Selection} selection */
export function flameView(selection) {
  const measure = chosenMeasure(selection);
  const leaves = selection.leaves(measure);
  const thread = chosenThread(selection);
  const weights = weigh(thread ? leaves.filter((leaf) => threadOf(leaf) === thread) : leaves);
  const tree = new FlameTree(weights, chosenGrain(), address.inverted !== "");
  const label = "Search frames";
  const search = element("input", {
    type: "search",
    id: "search",
    placeholder: `${label} ( / )`,
    "aria-label": label,
  });
  const matched = element("output", { id: "matched" });
  const details = element("div", { id: "frame", "aria-live": "polite" });
  const graph = new FlameCanvas(
    tree,
    (node) => details.replaceChildren(...frameDetails(measure, tree, node)),
    (node) => {
      push({ zoom: zoomOf(tree, node) });
      graph.zoom(node);
      matched.textContent = matchedInWords(graph);
    },
  );

  function mark() {
    const typed = address.search ? tree.search(address.search) : null;
    const text = address.method ? fullName(codeIn(address)) : address.search;
    graph.matches = address.method ? keysOf(address, tree.grain) : typed;
    if (search.value !== text) search.value = text;
    matched.textContent = matchedInWords(graph);
    graph.paint();
  }

  /** @param {string} text */
  function type(text) {
    amend({ ...NO_CHOICE, search: text });
    mark();
  }

  function reset() {
    push({ ...NO_CHOICE, search: "", zoom: "" });
    graph.zoom(tree.root);
    graph.reveal(tree.root);
    mark();
  }

  const view = div(
    "card flame-view",
    div(
      "controls",
      ...flameSwitches(selection),
      threadMenu(selection, leaves, thread),
      search,
      button("Reset", reset),
    ),
    div("controls", div("key", flameKey(selection, measure, tree)), matched),
    graph.frame,
    details,
  );
  search.addEventListener("input", () => type(search.value));
  search.addEventListener("keydown", (event) => event.key === "Enter" && graph.seekMatch());
  view.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    // In the search box it ends the search, and keeps the zoom.
    if (event.target === search && search.value) type("");
    else reset();
  });
  view.addEventListener("themechange", () => graph.paint());
  graph.zoom(findZoom(tree, address.zoom));
  mark();
  // The view has a size only once it is in the page.
  queueMicrotask(() => {
    graph.layOut();
    graph.reveal((!graph.zoomed.parent && graph.widestMatch()) || graph.zoomed);
  });
  return [view];
}
