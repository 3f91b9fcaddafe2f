// The flamegraph with its controls.
import { button, element } from "../../web/dom.js";
import { counted, percent, seconds, sum } from "../../web/words.js";
import { report } from "../model/data.js";
import { FlameTree } from "../model/flame_tree.js";
import { busiestThreads, fullName, GRAINS, weigh } from "../model/stacks.js";
import { div, remark, segments } from "../parts/cards.js";
import { FlameCanvas } from "../parts/flame_canvas.js";
import { legend, splitInWords } from "../parts/shares.js";
import { codeCell } from "../parts/table.js";
/** @import { Code, Measure, Scope } from "../model/data.js" */
/** @import { FlameNode } from "../model/flame_tree.js" */
/** @import { Grain } from "../model/stacks.js" */

/**
 * @typedef {object} FlameSettings They outlive the view.
 * @property {?string} measure Its name. Without one that the scope has, it is the first.
 * @property {"callees" | "callers"} direction
 * @property {Grain} grain
 * @property {string | Code} query Typed text, or one frame.
 */

const LISTED_THREADS = 200;

/** @type {FlameSettings} */
const flameSettings = {
  measure: report.recording.measure,
  direction: "callees",
  grain: "methods",
  query: "",
};

/** @param {Partial<FlameSettings>} settings */
function setFlame(settings) {
  Object.assign(flameSettings, settings);
}

/**
 * Goes to the flamegraph, with one method or line marked.
 * @param {Code} code
 * @param {Partial<FlameSettings>} [settings]
 */
export function openInFlame(code, settings) {
  setFlame({ measure: null, direction: "callees", grain: "methods", query: code, ...settings });
  location.hash = "flamegraph";
}

/** @param {Scope} scope */
function chosenMeasure({ measures }) {
  const chosen = measures.find(({ name }) => name === flameSettings.measure);
  return chosen && !chosen.reason ? chosen : measures[0];
}

/**
 * @param {Measure} measure
 * @param {number} amount
 */
function amountInWords({ mark, unit, perSecond }, amount) {
  return mark + counted(amount, ...unit) + (perSecond ? ` (${seconds(amount / perSecond)})` : "");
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
  return [
    div("code", codeCell(tree.code(node))),
    div("amounts", element("strong", {}, amount + here), element("span", {}, split)),
  ];
}

/** @param {Scope} scope */
function threadChoice(scope) {
  const options = busiestThreads(scope)
    .slice(0, LISTED_THREADS)
    .map((thread) => element("option", { value: thread }, report.stacks.threads[thread][1]));
  const all = element("option", { value: "" }, "All threads");
  return element("select", { "aria-label": "Thread" }, all, ...options);
}

/**
 * @param {Scope} scope
 * @param {(settings: Partial<FlameSettings>) => void} change
 */
function flameSwitches(scope, change) {
  const { direction, grain } = flameSettings;
  const chosen = chosenMeasure(scope).name;
  setFlame({ measure: chosen });
  return [
    segments(
      "Stacks",
      scope.measures.map(({ name, label, reason }) => [name, label, reason]),
      chosen,
      (value) => change({ measure: value }),
    ),
    segments(
      "Direction",
      [
        ["callees", "Top down"],
        ["callers", "Inverted"],
      ],
      direction,
      (value) => change({ direction: value }),
    ),
    segments("Frames", GRAINS, grain, (value) => change({ grain: value })),
  ];
}

/**
 * @param {Scope} scope
 * @param {FlameTree} tree
 */
function flameKey(scope, { root }) {
  const measure = chosenMeasure(scope);
  if (measure.note) return remark(measure.note);
  return root.total === 0 ? remark(`No ${measure.unit[1]}.`) : legend(root.shares, scope, measure);
}

/** @param {Scope} scope */
export function flameView(scope) {
  const switches = flameSwitches(scope, rebuild);
  const thread = threadChoice(scope);
  const label = "Search frames";
  const search = element("input", {
    type: "search",
    placeholder: `${label} ( / )`,
    "aria-label": label,
  });
  const matched = element("output", { id: "matched" });
  const key = div("key");
  const details = element("div", { id: "frame", "aria-live": "polite" });
  const graph = new FlameCanvas(newTree(), (node) =>
    details.replaceChildren(...frameDetails(chosenMeasure(scope), graph.tree, node)),
  );

  function newTree() {
    const { grain, direction } = flameSettings;
    const weights = weigh(scope, chosenMeasure(scope), thread.value ? Number(thread.value) : null);
    return new FlameTree(weights, grain, direction === "callers");
  }

  /** @param {Partial<FlameSettings>} settings */
  function rebuild(settings) {
    setFlame(settings);
    if (settings.grain && typeof flameSettings.query !== "string") {
      setFlame({ query: flameSettings.query.name });
    }
    show(newTree());
  }

  /** @param {FlameTree} tree */
  function show(tree) {
    graph.show(tree);
    key.replaceChildren(flameKey(scope, tree));
    mark(flameSettings.query);
  }

  /** @param {FlameSettings["query"]} query */
  function mark(query) {
    const { tree } = graph;
    const found =
      typeof query === "string" ? query && tree.search(query) : tree.searchExactly(query);
    setFlame({ query });
    search.value = typeof query === "string" ? query : fullName(query);
    graph.matches = found ? found.keys : null;
    matched.textContent = found ? `Matched ${percent(found.total, tree.root.total, 2)}` : "";
    graph.paint();
  }

  function reset() {
    graph.show(graph.tree);
    mark("");
  }

  const controls = div("controls", ...switches, thread, search, button("Reset", reset));
  const view = div(
    "card flame-view",
    controls,
    div("controls", key, matched),
    graph.frame,
    details,
  );
  thread.addEventListener("change", () => rebuild({}));
  search.addEventListener("input", () => mark(search.value));
  search.addEventListener("keydown", (event) => event.key === "Enter" && graph.revealMatch());
  view.addEventListener("keydown", (event) => event.key === "Escape" && reset());
  view.addEventListener("themechange", () => graph.paint());
  show(graph.tree);
  // The view has a size only once it is in the page.
  if (flameSettings.query) queueMicrotask(() => graph.revealMatch());
  return [view];
}
