// The processes, their containers and their crashes.
import { element } from "../../web/dom.js";
import { percent, seconds, sum } from "../../web/words.js";
import { go } from "../model/address.js";
import { processesOf, report } from "../model/data.js";
import { SCOPE_IDS } from "../model/selection.js";
import { fullName, locationOf } from "../model/stacks.js";
import { noSum, sumBy } from "../model/sums.js";
import { card, frameList, remark } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { pidColumns } from "../parts/pid_columns.js";
import { splitBar } from "../parts/shares.js";
import { chartColumn, codeCell, numberColumn, table, textColumn } from "../parts/table.js";
/** @import { Code, Process, Scope } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Leaf } from "../model/stacks.js" */
/** @import { Column } from "../parts/table.js" */

/** @typedef {{samples: number[], unknownShares: number[]}} Split */
/** @typedef {Process & Split & {waiting_s: ?number}} Row */

/**
 * The samples of some processes together.
 * @param {Split[]} processes
 * @returns {Split}
 */
function splitOf(processes) {
  return {
    samples: report.shares.map((_, share) => sum(processes.map(({ samples }) => samples[share]))),
    unknownShares: processes.flatMap(({ unknownShares }) => unknownShares),
  };
}

/**
 * @param {string} heading
 * @param {number} share
 * @returns {Column<Split>}
 */
function shareColumn(heading, share) {
  /** @param {Split} row Its samples, or 0 if the share of them is not known. */
  const all = ({ samples, unknownShares }) => (unknownShares.includes(share) ? 0 : sum(samples));
  return {
    heading,
    kind: "number",
    order: (row) => (all(row) ? row.samples[share] / all(row) : null),
    cell: (row) => percent(row.samples[share], all(row), 0),
  };
}

/**
 * @param {Split[]} rows The busiest first.
 * @returns {Column<Split>[]}
 */
function placeColumns(rows) {
  return [
    chartColumn("CPU time by place", (row) => splitBar(row.samples, sum(rows[0].samples))),
    numberColumn("Samples", (row) => sum(row.samples)),
    ...report.shares.flatMap(({ heading }, share) => (heading ? shareColumn(heading, share) : [])),
  ];
}

/**
 * @template {Split} Any
 * @param {Any[]} rows
 */
function busiestFirst(rows) {
  return rows.sort((a, b) => sum(b.samples) - sum(a.samples));
}

/**
 * A name that chooses its scope, if the page has one for it.
 * @param {Code} code
 * @param {(scope: Scope) => boolean} isIts
 */
function scopeCell(code, isIts) {
  const index = report.scopes.findIndex(isIts);
  return codeCell(
    code,
    index < 0 ? undefined : () => go({ view: "overview", scope: SCOPE_IDS[index] }),
  );
}

/** @param {Row[]} processes */
function processTable(processes) {
  const cell = (/** @type {Process} */ { id, title, name, container, groups }) =>
    scopeCell(
      { name: title ?? name, location: container ? groups.container : "" },
      (scope) => scope.kind === "process" && scope.processes[0] === id,
    );
  /** @type {Column<Row>[]} */
  const columns = [
    ...pidColumns(),
    { heading: "Process", kind: "code", order: (row) => row.title, cell },
    textColumn("Ruby", (row) => (row.ruby ? `${row.ruby} ${row.jit}` : "n/a")),
    ...placeColumns(processes),
  ];
  if (processes.some((row) => row.waiting_s !== null)) {
    columns.push(numberColumn("Waiting", (row) => row.waiting_s, seconds));
  }
  return table(processes, columns, {
    shown: 25,
    searchText: (row) => `${row.name} ${row.groups.container}`,
  });
}

/**
 * @param {Row[]} processes
 * @param {"host" | "container"} kind
 */
function groupTable(processes, kind) {
  const isHost = kind === "host";
  const groups = Map.groupBy(processes, (process) => process.groups[kind]);
  const rows = busiestFirst(
    Array.from(groups, ([name, members]) => ({
      name,
      location: isHost ? "" : (members[0].container?.pod ?? ""),
      count: members.length,
      ...splitOf(members),
    })),
  );
  const cell = (/** @type {Code} */ row) =>
    scopeCell(row, (scope) => scope.kind === kind && scope.name === row.name);
  return table(rows, [
    { heading: isHost ? "Host" : "Container", kind: "code", order: (row) => row.name, cell },
    numberColumn("Processes", (row) => row.count),
    ...placeColumns(rows),
  ]);
}

/** @param {Process} process */
function crashOf({ name, crash }) {
  if (!crash) return null;
  const compiler = crash.in_compiler ? "in the JIT compiler" : "not in the JIT compiler";
  const place = crash.in_compiler === null ? "not known whether in the JIT compiler" : compiler;
  const thread = crash.thread ? ` in thread ${crash.thread}` : "";
  const heading = `${crash.signal_name} at ${seconds(crash.at_s)}${thread}, ${place}: ${name}`;
  const frames = crash.stack?.map(({ method, path, line }) =>
    fullName({ name: method ?? "(unknown)", location: locationOf(path, line) }),
  );
  const stack = frames ? frameList(frames) : remark("Its Ruby stack could not be recorded.");
  return element("details", {}, element("summary", {}, heading), stack);
}

/**
 * @param {Selection} selection
 * @returns {Row[]}
 */
function rowsOf(selection) {
  const byProcess = (/** @type {Leaf[]} */ leaves) =>
    sumBy(leaves, ({ thread }) => report.counts.threads[thread][0]);
  const waits = selection.waits();
  const [sampled, waiting] = [selection.leaves(), waits?.leaves ?? []].map(byProcess);
  return processesOf(selection.scope).map((process) => ({
    ...process,
    samples: (sampled.get(process.id) ?? noSum()).shares,
    waiting_s: waits && (waiting.get(process.id)?.count ?? 0),
  }));
}

/** @param {Selection} selection */
export function processesView(selection) {
  const processes = busiestFirst(rowsOf(selection));
  const crashes = processes.flatMap((process) => crashOf(process) ?? []);
  crashes[0]?.setAttribute("open", "");
  return [
    crashes.length > 0 && unfiltered(selection, card("Crashes", ...crashes)),
    report.recording.names_hosts && card("Hosts", groupTable(processes, "host")),
    processes.some(({ container }) => container) &&
      card("Containers", groupTable(processes, "container")),
    card("Processes", processTable(processes)),
  ];
}
