// What the threads waited for, at which lines, and when.
import { element } from "../../web/dom.js";
import { counted, seconds, sum } from "../../web/words.js";
import { link } from "../model/address.js";
import { report } from "../model/data.js";
import { COLUMNS, rangeInWords } from "../model/spans.js";
import { stateNamed, stateOf, STATES } from "../model/states.js";
import { card, div, remark } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { legendOf, pieces, splitBar, splitInWords } from "../parts/shares.js";
import { codeColumn, numberColumn, table, textColumn } from "../parts/table.js";
import { ticks } from "../parts/timeline.js";
import { openInFlame } from "./flame.js";
/** @import { Child } from "../../web/dom.js" */
/** @import { Scope } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

const MOST_THREADS = 48;
/** Of the time in which the first thread was seen. A thread with less would be an empty row. */
const LEAST_SEEN = 0.01;
const IDLE = stateNamed("idle");

/** @param {Selection} selection */
function split(selection) {
  const wall = selection.measure("wall");
  const amounts = STATES.map(() => 0);
  for (const leaf of selection.leaves(wall)) amounts[stateOf(leaf)] += leaf.amount / wall.perSecond;
  return [legendOf(amounts, STATES, seconds), splitBar(amounts, sum(amounts), STATES)];
}

/**
 * @param {Scope} scope
 * @param {boolean} brief
 */
function lineTable({ waitLines }, brief) {
  return table(
    waitLines,
    [
      codeColumn("Line", (row) => openInFlame(row, "lines", { measure: "wall" })),
      textColumn("Kind", (row) => row.kind),
      textColumn("Through", (row) => row.gem),
      textColumn("Call", (row) => row.call),
      numberColumn("Waits", (row) => row.waits),
      numberColumn("Time", (row) => row.seconds, seconds),
    ],
    { brief, empty: "No thread with work was blocked." },
  );
}

/** @param {Scope} scope */
function holdersCard({ gvlHolders }) {
  if (gvlHolders.rows.length === 0) return null;
  return card(
    "Who held the GVL",
    remark("The time that other threads waited while this line ran."),
    table(gvlHolders, [
      codeColumn("Line", (row) => openInFlame(row, "lines")),
      textColumn("Endpoint", (row) => row.endpoint),
      numberColumn("Waited", (row) => row.seconds, seconds),
    ]),
  );
}

/**
 * @param {Selection} selection
 * @returns {[name: string, columns: number[][]][]} Seconds by column and state, the busiest first.
 */
function threadsOverTime(selection) {
  const measure = selection.measure("wall-and-idle");
  const columnOf = report.recording.span_ends_s.map((_, span) =>
    COLUMNS.findIndex(({ last }) => span <= last),
  );
  /** @type {Map<string, number[][]>} */
  const threads = new Map();
  selection.eachInTime(measure, (leaf, span) => {
    const [, name] = report.counts.threads[leaf.thread];
    const columns = threads.get(name) ?? COLUMNS.map(() => STATES.map(() => 0));
    threads.set(name, columns);
    columns[columnOf[span]][stateOf(leaf)] += leaf.amount / measure.perSecond;
  });
  const busy = (/** @type {number[][]} */ columns) => sum(columns.map((it) => sum(it) - it[IDLE]));
  return [...threads].sort(([, a], [, b]) => busy(b) - busy(a));
}

/**
 * @param {string} name
 * @param {number[][]} columns
 */
function threadRow(name, columns) {
  const cells = COLUMNS.map((range, i) => {
    const title = `${rangeInWords(range)}: ${splitInWords(columns[i], STATES) || "not seen"}`;
    const stack = div("stack", ...pieces(columns[i], STATES));
    const cell = element("div", { title }, stack);
    stack.style.height = `${Math.min(100, (100 * sum(columns[i])) / (range.to - range.from))}%`;
    cell.style.flexGrow = String(100 * (range.to - range.from));
    return cell;
  });
  const label = name.replace(/^thread /, "");
  return [element("span", { title: label }, label), div("columns dense", ...cells)];
}

/** @param {Selection} selection */
function threadsCard(selection) {
  if (!selection.cpu.perSecond || report.recording.duration_s <= 0) return null;
  const threads = threadsOverTime(selection);
  const seen = threads.map(([, columns]) => sum(columns.flat()));
  const shown = threads.filter((_, i) => seen[i] >= LEAST_SEEN * seen[0]).slice(0, MOST_THREADS);
  const totals = STATES.map((_, i) => sum(shown.flatMap(([, all]) => all.map((it) => it[i]))));
  const some = shown.length < threads.length ? ` The least busy ${threads.length - shown.length} are left out.` : "";
  return card(
    "Threads",
    remark(`${counted(threads.length, "thread")}, and how each spent each part of the time.${some}`),
    legendOf(totals, STATES, seconds),
    div("timeline threads", ...shown.flatMap((it) => threadRow(...it)), div(""), ticks(5)),
  );
}

/**
 * For the overview.
 * @param {Selection} selection
 */
export function waitingCard(selection) {
  const { scope } = selection;
  if (!selection.waits()) {
    return scope.waitHints.length > 0 && card("Waiting", remark(scope.waitHints.join(" ")));
  }
  return card(
    "Where wall-clock time went",
    link({ view: "waits" }, { class: "onward" }, "All"),
    ...split(selection),
    !selection.isNarrowed && scope.waitLines.rows.length > 0 && lineTable(scope, true),
  );
}

/**
 * @param {Selection} selection
 * @returns {Child[]}
 */
export function waitsView(selection) {
  const { scope } = selection;
  if (!selection.waits()) {
    const hints = scope.waitHints.join(" ") || "Record with `--wall` to see the waits.";
    return [card("Waiting", remark(hints)), threadsCard(selection)];
  }
  const about = remark("Summed over threads, without the time in which they had no work.");
  return [
    card("Where wall-clock time went", about, ...split(selection)),
    unfiltered(selection, card("Waits by the line of your code", lineTable(scope, false))),
    unfiltered(selection, holdersCard(scope)),
    threadsCard(selection),
  ];
}
