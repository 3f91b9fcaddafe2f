// The flamegraph with its controls.
import { processesOf, report } from "../model/data.js";
import { button, div, element, remark, segments } from "../../web/dom.js";
import { FlameCanvas } from "../parts/flame_canvas.js";
import { FlameTree } from "../model/flame_tree.js";
import { EXITS, legend, PLACE_COUNT, splitInWords } from "../parts/shares.js";
import { fullName, weigh } from "../model/stacks.js";
import { codeCell } from "../parts/table.js";
import { counted, exitCount, percent, seconds, sum } from "../../web/words.js";

/** @typedef {import("../model/data.js").Scope} FlameScope */

/**
 * @typedef {object} FlameSettings They outlive the view.
 * @property {import("../model/data.js").Source} source
 * @property {"callees" | "callers"} direction
 * @property {import("../model/stacks.js").Grain} grain
 * @property {string | import("../model/data.js").Code} query Typed text, or one frame.
 */

const LISTED_THREADS = 200;

/** @type {FlameSettings} */
const flameSettings = { source: "cpu", direction: "callees", grain: "methods", query: "" };

/** @param {Partial<FlameSettings>} settings */
export function setFlame(settings) {
  Object.assign(flameSettings, settings);
}

/**
 * Goes to the flamegraph, with one method or line marked.
 * @param {import("../model/data.js").Code} code
 * @param {Partial<FlameSettings>} [settings]
 */
export function openInFlame(code, settings) {
  setFlame({ source: "cpu", direction: "callees", grain: "methods", query: code, ...settings });
  location.hash = "flamegraph";
}

/**
 * @param {FlameScope} scope
 * @param {number} amount
 */
function amountInWords(scope, amount) {
  const rate = report.recording.rate_hz;
  if (flameSettings.source === "exits") {
    return `${exitCount(scope.exits.trust, amount)} side exit${amount === 1 ? "" : "s"}`;
  }
  return counted(amount, "sample") + (rate ? ` (${seconds(amount / rate)})` : "");
}

/**
 * @param {FlameScope} scope
 * @param {FlameTree} tree
 * @param {import("../model/flame_tree.js").FlameNode} node
 */
function frameDetails(scope, tree, node) {
  const self = node.total - sum(tree.children(node).map(({ total }) => total));
  const amount = `${amountInWords(scope, node.total)}, ${percent(node.total, tree.root.total, 2)}`;
  const here = !tree.inverted && self >= 0.5 ? `; self ${percent(self, tree.root.total, 2)}` : "";
  const split = flameSettings.source !== "exits" && splitInWords(node.shares);
  return [
    div("code", codeCell(tree.code(node))),
    div("amounts", element("strong", {}, amount + here), element("span", {}, split)),
  ];
}

/** @param {FlameScope} scope */
function threadChoice(scope) {
  const { counts, threads } = report.stacks;
  const members = new Set(scope.processes);
  const samples = new Map();
  for (let at = 0; at < counts.length; at += 4) {
    if (!members.has(threads[counts[at]][0])) continue;
    const amount = counts[at + 2] < PLACE_COUNT ? counts[at + 3] : 0;
    samples.set(counts[at], (samples.get(counts[at]) ?? 0) + amount);
  }
  const busiest = [...samples].sort((a, b) => b[1] - a[1]).slice(0, LISTED_THREADS);
  const options = busiest.map(([i]) => element("option", { value: String(i) }, threads[i][1]));
  const all = element("option", { value: "" }, "All threads");
  return element("select", { "aria-label": "Thread" }, all, ...options);
}

/**
 * @param {FlameScope} scope
 * @param {(settings: Partial<FlameSettings>) => void} change
 */
function flameSwitches(scope, change) {
  const noWall = !report.recording.wall && "Record with --wall.";
  const noExits = scope.exits.trust === "none" && scope.exits.sentence;
  if (flameSettings.source === "exits" && noExits) setFlame({ source: "cpu" });
  const { source, direction, grain } = flameSettings;
  return [
    segments(
      "Stacks",
      [
        ["cpu", "CPU"],
        ["wall", "Wall", noWall],
        ["exits", "Exits", noExits],
      ],
      source,
      (value) => change({ source: value }),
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
    segments(
      "Frames",
      [
        ["methods", "Methods"],
        ["lines", "Lines"],
      ],
      grain,
      (value) => change({ grain: value }),
    ),
  ];
}

/**
 * @param {FlameScope} scope
 * @param {FlameTree} tree
 */
function flameKey(scope, { root }) {
  if (flameSettings.source === "exits") return remark(scope.exits.sentence);
  if (root.total === 0) return remark("No samples.");
  const shown = flameSettings.source === "wall" ? EXITS : PLACE_COUNT;
  return legend(root.shares.slice(0, shown), processesOf(scope));
}

/** @param {FlameScope} scope */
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
    details.replaceChildren(...frameDetails(scope, graph.tree, node)),
  );

  function newTree() {
    const { source, grain, direction } = flameSettings;
    const weights = weigh(scope, source, thread.value ? Number(thread.value) : null);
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
