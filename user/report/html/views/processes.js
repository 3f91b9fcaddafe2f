// The processes, their containers and their crashes.
import { processesOf, report } from "../model/data.js";
import { card, element, remark } from "../../web/dom.js";
import { pidColumns } from "../parts/pid_columns.js";
import { GC, hidesGc, INTERPRETER, JIT, placesOf, splitBar } from "../parts/shares.js";
import { fullName } from "../model/stacks.js";
import { chartColumn, codeCell, numberColumn, table, textColumn } from "../parts/table.js";
import { locationOf, percent, seconds, sum } from "../../web/words.js";

/** @typedef {(index: number) => void} ChooseScope */

/**
 * @template {{samples: number[], hides_gc: boolean}} Row
 * @param {Row[]} rows The busiest first.
 * @returns {import("../parts/table.js").Column<Row>[]}
 */
function placeColumns(rows) {
  const share = (/** @type {string} */ heading, /** @type {number} */ place) => ({
    ...numberColumn(heading, (/** @type {Row} */ { samples, hides_gc }) =>
      sum(samples) && !(place === GC && hides_gc) ? samples[place] / sum(samples) : null,
    ),
    cell: (/** @type {Row} */ { samples, hides_gc }) =>
      place === GC && hides_gc ? "n/a" : percent(samples[place], sum(samples), 0),
  });
  return [
    chartColumn("CPU time by place", (row) => splitBar(row.samples, sum(rows[0].samples))),
    numberColumn("Samples", (row) => sum(row.samples)),
    share("JIT", JIT),
    share("Interpreter", INTERPRETER),
    share("GC", GC),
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
 * @param {import("../model/data.js").Code} code
 * @param {(scope: import("../model/data.js").Scope) => boolean} isIts
 * @param {ChooseScope} choose
 */
function scopeCell(code, isIts, choose) {
  const index = report.scopes.findIndex(isIts);
  return codeCell(code, index < 0 ? undefined : () => choose(index));
}

/**
 * @param {import("../model/data.js").Process[]} processes
 * @param {ChooseScope} choose
 */
function processTable(processes, choose) {
  const cell = (/** @type {import("../model/data.js").Process} */ { id, title, name, container, group }) =>
    scopeCell(
      { name: title ?? name, location: container ? group : "" },
      (scope) => scope.kind === "process" && scope.processes[0] === id,
      choose,
    );
  /** @type {import("../parts/table.js").Column<import("../model/data.js").Process>[]} */
  const columns = [
    ...pidColumns(),
    { heading: "Process", kind: "code", order: (row) => row.title, cell },
    textColumn("Ruby", (row) => (row.ruby ? `${row.ruby} ${row.jit}` : "n/a")),
    ...placeColumns(processes),
  ];
  if (report.recording.wall) columns.push(numberColumn("Waiting", (row) => row.waiting_s, seconds));
  return table(processes, columns, { shown: 25, searchText: (row) => `${row.name} ${row.group}` });
}

/**
 * @param {import("../model/data.js").Process[]} processes
 * @param {"host" | "container"} kind
 * @param {ChooseScope} choose
 */
function groupTable(processes, kind, choose) {
  const isHost = kind === "host";
  const nameOf = (/** @type {import("../model/data.js").Process} */ { host, group }) =>
    isHost ? (host ? `host ${host}` : "unknown host") : group;
  /** @type {Map<string, import("../model/data.js").Process[]>} */
  const groups = new Map(processes.map((process) => [nameOf(process), []]));
  for (const process of processes) groups.get(nameOf(process))?.push(process);
  const rows = busiestFirst(
    Array.from(groups, ([name, members]) => ({
      name,
      location: isHost ? "" : (members[0].container?.pod ?? ""),
      count: members.length,
      samples: placesOf(members),
      hides_gc: hidesGc(members),
    })),
  );
  const cell = (/** @type {import("../model/data.js").Code} */ row) =>
    scopeCell(row, (scope) => scope.kind === kind && scope.name === row.name, choose);
  return table(rows, [
    { heading: isHost ? "Host" : "Container", kind: "code", order: (row) => row.name, cell },
    numberColumn("Processes", (row) => row.count),
    ...placeColumns(rows),
  ]);
}

/** @param {import("../model/data.js").Process} process */
function crashOf({ name, crash }) {
  if (!crash) return null;
  const compiler = crash.in_compiler ? "in the JIT compiler" : "not in the JIT compiler";
  const place = crash.in_compiler === null ? "not known whether in the JIT compiler" : compiler;
  const thread = crash.thread ? ` in thread ${crash.thread}` : "";
  const list = element("ol", { class: "frames" });
  for (const { method, path, line } of crash.stack ?? []) {
    list.append(
      element(
        "li",
        {},
        fullName({ name: method ?? "(unknown)", location: locationOf(path, line) }),
      ),
    );
  }
  return element(
    "details",
    {},
    element(
      "summary",
      {},
      `${crash.signal_name} at ${seconds(crash.at_s)}${thread}, ${place}: ${name}`,
    ),
    crash.stack ? list : remark("Its Ruby stack could not be recorded."),
  );
}

/**
 * @param {import("../model/data.js").Scope} scope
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
