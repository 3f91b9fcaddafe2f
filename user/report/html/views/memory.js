// Resident memory and the Ruby heap over time, the lines that allocate, and the GC's counters.
import { element } from "../../web/dom.js";
import { bytes, sum, whole } from "../../web/words.js";
import { processesOf, report } from "../model/data.js";
import { COLUMNS, rangeInWords } from "../model/spans.js";
import { card, div, remark } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { codeColumn, numberColumn, table, textColumn } from "../parts/table.js";
import { ticks } from "../parts/timeline.js";
import { openInFlame } from "./flame.js";
/** @import { MemoryUse } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

/** A reading comes a moment after the end of its second. */
const LATE_S = 0.25;

/** @param {(value: number) => string} words */
function signed(words) {
  return (/** @type {number} */ change) => (change < 0 ? "-" : "+") + words(Math.abs(change));
}

/**
 * The sum of the last readings by the end of each column.
 * @param {MemoryUse[]} rows
 * @param {number} part Of a point.
 * @param {string} name
 * @param {(value: number) => string} words
 */
function levelChart(rows, part, name, words) {
  const levels = COLUMNS.map(({ from, to }) =>
    sum(
      rows
        .filter(({ until }) => until > from)
        .map(({ points }) => points.findLast(([at]) => at <= to + LATE_S)?.[part] ?? 0),
    ),
  );
  const top = Math.max(...levels);
  const columns = COLUMNS.map((range, i) => {
    const title = `${rangeInWords(range)}: ${words(levels[i])}`;
    const stack = div("stack level");
    const column = element("div", { role: "img", title, "aria-label": title }, stack);
    stack.style.height = `${(100 * levels[i]) / top}%`;
    column.style.flexGrow = String((100 * (range.to - range.from)) / report.recording.duration_s);
    return column;
  });
  const heading = div("top", `${name}: ${words(top)} at most`);
  return top > 0 && div("chart", heading, div("columns dense", ...columns));
}

/** @param {MemoryUse[]} rows */
function chartsCard(rows) {
  return card(
    "Memory over time",
    rows.length > 1 && remark("Summed over the processes. Forks may share some of it."),
    div(
      "timeline",
      levelChart(rows, 1, "Resident", bytes),
      levelChart(rows, 2, "Ruby heap", bytes),
      levelChart(rows, 3, "Objects that are not yet freed", whole),
      ticks(5),
    ),
  );
}

/** @param {(MemoryUse & {pid: string})[]} rows */
function processCard(rows) {
  return card(
    "Memory by process",
    table(
      rows.toSorted((a, b) => b.memory.resident_bytes - a.memory.resident_bytes),
      [
        textColumn("Pid", (row) => row.pid),
        numberColumn("Resident", (row) => row.memory.resident_bytes, bytes),
        numberColumn("Change", (row) => row.memory.resident_change_bytes, signed(bytes)),
        numberColumn("Ruby heap", (row) => row.memory.heap_bytes, bytes),
        numberColumn("Allocated a second", (row) => row.memory.allocated_objects_per_s),
        numberColumn("GCs", (row) => row.gc_change?.count ?? null),
        numberColumn("Major", (row) => row.gc_change?.major_gc_count ?? null),
      ],
    ),
  );
}

/** @param {Selection} selection */
function allocationsCard(selection) {
  const sites = selection.scope.allocations;
  const open = { measure: "allocations" };
  return card(
    "Allocation sites",
    remark(selection.scope.measures.find(({ name }) => name === open.measure)?.note ?? ""),
    sites.rows.length > 0 &&
      table(sites, [
        codeColumn("Line", (row) => openInFlame(row, "lines", open)),
        textColumn("Class", (row) => row.class, "code"),
        numberColumn("Objects", (row) => row.count),
        textColumn("95% interval", (row) => row.interval),
        numberColumn("Slots", (row) => row.bytes, bytes),
      ]),
  );
}

/** @param {MemoryUse[]} rows */
function countersCard(rows) {
  const total = (/** @type {(?number | undefined)[]} */ values) =>
    values.every((value) => typeof value === "number") ? sum(values) : null;
  const counters = [...new Set(rows.flatMap(({ gc }) => Object.keys(gc ?? {})))].map((name) => ({
    name,
    value: total(rows.map(({ gc }) => gc?.[name])),
    change: total(rows.map((row) => row.gc_change?.[name])),
  }));
  return card(
    "GC.stat",
    table(
      counters,
      [
        textColumn("Counter", (row) => row.name, "code"),
        numberColumn("Value", (row) => row.value),
        numberColumn("In the recording", (row) => row.change, signed(whole)),
      ],
      { shown: 40, empty: `n/a: ${rows[0].gc_reason}.` },
    ),
  );
}

/** @param {Selection} selection */
export function memoryView(selection) {
  const pids = new Map(processesOf(selection.scope).map(({ id, pid }) => [id, String(pid)]));
  const rows = report.memory
    .filter(({ id }) => pids.has(id))
    .map((row) => ({ ...row, pid: pids.get(row.id) ?? "" }));
  if (rows.length === 0) return [card("Memory", remark("n/a: no process's memory was read."))];
  return [chartsCard(rows), processCard(rows), allocationsCard(selection), countersCard(rows)].map(
    (section) => unfiltered(selection, section),
  );
}
