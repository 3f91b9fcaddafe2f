// The processes, their containers and their crashes.
import { element } from "../../web/dom.js";
import { percent, seconds, sum } from "../../web/words.js";
import { processesOf, report } from "../model/data.js";
import { fullName, locationOf } from "../model/stacks.js";
import { card, frameList, remark } from "../parts/cards.js";
import { pidColumns } from "../parts/pid_columns.js";
import { splitBar, splitOf } from "../parts/shares.js";
import { chartColumn, codeCell, numberColumn, table, textColumn } from "../parts/table.js";
/** @import { Code, Process, Scope } from "../model/data.js" */
/** @import { Column } from "../parts/table.js" */

/** @typedef {(index: number) => void} ChooseScope */

/** @typedef {{samples: number[], unknownShares: number[]}} Split */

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
 * @template {{samples: number[]}} Row
 * @param {Row[]} rows
 */
function busiestFirst(rows) {
  return rows.sort((a, b) => sum(b.samples) - sum(a.samples));
}

/**
 * A name that chooses its scope, if the page has one for it.
 * @param {Code} code
 * @param {(scope: Scope) => boolean} isIts
 * @param {ChooseScope} choose
 */
function scopeCell(code, isIts, choose) {
  const index = report.scopes.findIndex(isIts);
  return codeCell(code, index < 0 ? undefined : () => choose(index));
}

/**
 * @param {Process[]} processes
 * @param {ChooseScope} choose
 */
function processTable(processes, choose) {
  const cell = (/** @type {Process} */ { id, title, name, container, groups }) =>
    scopeCell(
      { name: title ?? name, location: container ? groups.container : "" },
      (scope) => scope.kind === "process" && scope.processes[0] === id,
      choose,
    );
  /** @type {Column<Process>[]} */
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
 * @param {Process[]} processes
 * @param {"host" | "container"} kind
 * @param {ChooseScope} choose
 */
function groupTable(processes, kind, choose) {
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
    scopeCell(row, (scope) => scope.kind === kind && scope.name === row.name, choose);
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
 * @param {Scope} scope
 * @param {ChooseScope} choose
 */
export function processesView(scope, choose) {
  const processes = busiestFirst(processesOf(scope));
  const crashes = processes.flatMap((process) => crashOf(process) ?? []);
  crashes[0]?.setAttribute("open", "");
  return [
    crashes.length > 0 && card("Crashes", ...crashes),
    report.recording.names_hosts && card("Hosts", groupTable(processes, "host", choose)),
    processes.some(({ container }) => container) &&
      card("Containers", groupTable(processes, "container", choose)),
    card("Processes", processTable(processes, choose)),
  ];
}
