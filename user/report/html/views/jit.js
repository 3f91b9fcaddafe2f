// The JIT's counters, what it left to the interpreter, its invalidations and its compilations.
import { element } from "../../web/dom.js";
import { counted, fixed, milliseconds, whole } from "../../web/words.js";
import { fullName } from "../model/stacks.js";
import { byRow } from "../model/sums.js";
import { card, div, figures, frameList, remark, withCode } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { pidColumns } from "../parts/pid_columns.js";
import { codeColumn, numberColumn, percentColumn, table, textColumn } from "../parts/table.js";
import { openInFlame } from "./flame.js";
/** @import { Figure, Scope, Stats } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

/** @param {number} change */
function signed(change) {
  return (change < 0 ? "-" : "+") + whole(Math.abs(change));
}

/**
 * @param {Stats["counters"][0]} counter
 * @returns {Figure}
 */
function counterFigure({ name, value, change }) {
  return [name, whole(value), change === null ? null : `${signed(change)} in the recording`];
}

/** @param {Scope} scope */
function derivedCard({ stats, processes, warning }) {
  if (stats.reason) return card("JIT statistics", remark(`n/a: ${stats.reason}.`));
  const unknown = stats.derived.filter(([, , reason]) => reason);
  const since = stats.wasReset ? "the program's last reset_stats!" : "the start of the VM";
  const until = stats.atExit ? "its exit" : "the last reading";
  const summed = ` They are sums over ${stats.processes} of ${processes.length} processes.`;
  return card(
    "JIT statistics",
    warning && div("alert bad", ...withCode(warning)),
    remark(`Counters run from ${since} to ${until}.`, processes.length > 1 && summed),
    figures([
      ...stats.counters.filter(({ isLeading }) => isLeading).map(counterFigure),
      ...stats.derived.filter(([, , reason]) => !reason),
    ]),
    unknown.length > 0 && figures(unknown),
  );
}

/** @param {Scope} scope */
function countersCard({ stats }) {
  return card(
    "Counters",
    table(
      stats.counters,
      [
        textColumn("Counter", (row) => row.name, "code"),
        numberColumn("Value", (row) => row.value),
        numberColumn("In the recording", (row) => row.change, signed),
      ],
      { shown: 12, searchText: (row) => row.name, empty: "n/a: none was read" },
    ),
  );
}

/** @param {Selection} selection Each method has the reasons that it has in the whole scope. */
function interpretedIn(selection) {
  const reasons = Map.groupBy(selection.scope.interpreted.rows, fullName);
  return byRow(selection.samplesIn("interpreter")).map((row) => ({
    ...row,
    reason:
      reasons
        .get(fullName(row))
        ?.map(({ reason }) => reason)
        .join("; ") ?? "n/a",
  }));
}

/** @param {Selection} selection */
function interpretedCard(selection) {
  const { scope, samples, isNarrowed } = selection;
  const rows = isNarrowed ? interpretedIn(selection) : [];
  const empty = samples ? "No sample found a method in the interpreter." : "n/a: no samples";
  return card(
    "Hot methods in the interpreter",
    isNarrowed &&
      rows.length > 0 &&
      remark("Reasons are judged by all of a method's samples, unfiltered."),
    table(
      isNarrowed ? rows : scope.interpreted,
      [
        codeColumn("Method", (row) => openInFlame(row, "methods")),
        textColumn("Reason", (row) => row.reason, "words"),
        numberColumn("Samples", (row) => row.count),
        percentColumn("Of all", (row) => row.count, samples),
      ],
      { shown: 10, empty },
    ),
  );
}

/** @param {{stack: string[], framesLeftOut: number}} cause */
function causeStack({ stack: [first, ...callers], framesLeftOut }) {
  const lines = framesLeftOut ? [...callers, `and ${counted(framesLeftOut, "caller")}`] : callers;
  return element("details", {}, element("summary", {}, first), frameList(lines));
}

/** @param {Scope} scope */
function invalidationsCard({ invalidations: { total, mark, reason, causes } }) {
  if (mark === null) return card("Invalidations", remark(`n/a: ${reason}.`));
  const amount = counted(total, "invalidation");
  return card(
    "Invalidations",
    element(
      "p",
      {},
      ...withCode(reason ? `At least ${amount}: ${reason}.` : `${amount}, counted exactly.`),
    ),
    causes.rows.length > 0 &&
      table(
        causes,
        [
          numberColumn("Count", (row) => row.count),
          textColumn("Kind", (row) => row.kind),
          textColumn("Meaning", (row) => row.meaning, "words"),
          { heading: "Caused in", kind: "words", cell: causeStack },
        ],
        { shown: 10 },
      ),
  );
}

/** @param {Scope} scope */
function compileCards({ compiles }) {
  if (!compiles) return [card("Compilations", remark("n/a: record with --compiles FILTER."))];
  const { filter, sentences, methods, first } = compiles;
  const perProcess = table(
    sentences,
    [...pidColumns(), textColumn(`Methods that match ${filter}`, (row) => row.text, "words")],
    { shown: 5 },
  );
  if (methods.rows.length === 0) return [card("Compilations", perProcess)];
  const byMethod = table(
    methods,
    [
      codeColumn("Method"),
      numberColumn("Time", (row) => row.ns, milliseconds),
      numberColumn("Count", (row) => row.count),
      numberColumn("Failed", (row) => row.failed),
      numberColumn("Invalidated", (row) => row.invalidated),
      numberColumn("Bytes", (row) => row.bytes),
    ],
    { shown: 10, searchText: fullName, searchKey: "compiled" },
  );
  const inOrder = table(
    first,
    [
      numberColumn(
        "At",
        (row) => row.seconds,
        (at) => `${fixed(at, 6)} s`,
      ),
      codeColumn("Method"),
      textColumn("Trigger", (row) => row.trigger),
      textColumn("Instruction", (row) => row.insn),
      textColumn(
        "Outcome",
        (row) => row.outcome + (row.invalidation ? `, invalidated: ${row.invalidation}` : ""),
      ),
      numberColumn("Time", (row) => row.ns, milliseconds),
    ],
    { shown: 10 },
  );
  return [
    card("Compilations", perProcess),
    card("Compilations by method", byMethod),
    card("Compilations in time order", inOrder),
  ];
}

/** @param {Selection} selection */
export function jitView(selection) {
  const { scope } = selection;
  const ofScope = (/** @type {HTMLElement} */ section) => unfiltered(selection, section);
  return [
    ofScope(derivedCard(scope)),
    div("pair", interpretedCard(selection), ofScope(countersCard(scope))),
    ofScope(invalidationsCard(scope)),
    ...compileCards(scope).map(ofScope),
  ];
}
