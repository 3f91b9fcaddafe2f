// Time by method, line, gem and entry point, and the waits.
import { seconds } from "../../web/words.js";
import { address, go, link } from "../model/address.js";
import { choiceOf, chosenGrain, grainInAddress } from "../model/chosen.js";
import { hotCode } from "../model/hot.js";
import { fullName, GRAINS } from "../model/stacks.js";
import { byGem, byOwnLine, byRow } from "../model/sums.js";
import { card, div, remark, segments } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { plainBar, splitBar } from "../parts/shares.js";
import {
  chartColumn,
  codeColumn,
  numberColumn,
  percentColumn,
  table,
  textColumn,
} from "../parts/table.js";
import { openInFlame } from "./flame.js";
/** @import { Scope } from "../model/data.js" */
/** @import { Hot } from "../model/hot.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Grain } from "../model/stacks.js" */
/** @import { Column } from "../parts/table.js" */

const NO_SAMPLES = "n/a: no samples";

/**
 * @param {Selection} selection
 * @param {Grain} grain
 */
export function hotTable(selection, grain, { brief = false } = {}) {
  const { samples, cpu } = selection;
  const rows = hotCode(selection, grain);
  /** @type {Column<Hot>[]} */
  const columns = [
    codeColumn(grain === "methods" ? "Method" : "Line", (row) =>
      openInFlame(row, grain, { app: address.app }),
    ),
    chartColumn("Self time by place", (row) => splitBar(row.shares, rows[0].self)),
    percentColumn("Self", (row) => row.self, samples),
    percentColumn("Total", (row) => row.total, samples),
  ];
  if (brief) return table(rows, columns, { brief, empty: NO_SAMPLES });
  const callers = (/** @type {Hot} */ row) =>
    link(
      { view: "callers", measure: cpu.name, ...choiceOf(row, grain) },
      { class: "onward" },
      "Callers",
    );
  columns.push(
    numberColumn("Self samples", (row) => row.self),
    { heading: "", kind: "short", cell: callers },
  );
  return table(rows, columns, { name: grain, empty: NO_SAMPLES, searchText: fullName });
}

/** @param {Selection} selection */
export function ownLineTable(selection, { brief = false } = {}) {
  const { samples } = selection;
  const rows = byOwnLine(selection.leaves());
  return table(
    rows,
    [
      codeColumn("Line", (row) => openInFlame(row, "lines", { app: address.app })),
      textColumn("Mostly in", (row) => row.gem),
      chartColumn("", (row) => plainBar(row.count, rows[0].count)),
      percentColumn("Share", (row) => row.count, samples),
    ],
    { brief, empty: samples ? "No sample was in the application's code." : NO_SAMPLES },
  );
}

/** @param {Selection} selection */
export function gemTable(selection, { brief = false } = {}) {
  const { scope, samples, isNarrowed } = selection;
  const gems = isNarrowed ? { rows: byGem(selection.leaves()), leftOut: 0 } : scope.gems;
  return table(
    gems,
    [
      textColumn("Gem", (row) => row.name, "code"),
      chartColumn("", (row) => plainBar(row.self, gems.rows[0].self)),
      percentColumn("Self", (row) => row.self, samples),
      percentColumn("Total", (row) => row.total, samples),
    ],
    { brief, empty: NO_SAMPLES },
  );
}

/** @param {Scope} scope */
export function entryPointTable({ entryPoints, samples }, { brief = false } = {}) {
  return table(
    entryPoints,
    [
      codeColumn("Entry point"),
      chartColumn("", (row) => plainBar(row.count, entryPoints.rows[0].count)),
      percentColumn("Share", (row) => row.count, samples),
    ],
    { brief, empty: NO_SAMPLES },
  );
}

/** @param {Selection} selection */
function waitsCard(selection) {
  const waits = selection.waits();
  if (!waits) return null;
  const rows = byRow(waits.leaves);
  return card(
    "Waits",
    remark("Time off the CPU, summed over threads."),
    table(rows, [
      codeColumn("Method", (row) => openInFlame(row, "methods", { measure: waits.measure.name })),
      textColumn("Wait", (row) => row.detail),
      chartColumn("", (row) => plainBar(row.count, rows[0].count, "waiting")),
      numberColumn("Time", (row) => row.count, seconds),
    ]),
  );
}

/** @param {Selection} selection */
function startsCard(selection) {
  if (selection.scope.endpoints.length > 0) {
    const about = remark("Each has the time of the gems and core methods that it calls.");
    return card("Lines of your code", about, ownLineTable(selection));
  }
  const about = remark("Where the application's own code was entered.");
  return unfiltered(
    selection,
    card("Time by entry point", about, entryPointTable(selection.scope)),
  );
}

/** @param {Selection} selection */
export function methodsView(selection) {
  const grain = chosenGrain();
  return [
    card(
      "Hot code",
      remark(
        "Shares of CPU samples. Total takes in callees. A leaf in JIT code has no line.",
        selection.appOnly &&
          " Your code's Self takes in the gems that it calls, and a gem's is outside your code.",
      ),
      segments("Rows", GRAINS, grain, (chosen) => go(grainInAddress(chosen))),
      hotTable(selection, grain),
    ),
    div(
      "pair",
      card(
        "Time by gem",
        remark(
          "C methods and the GC count for their caller. Gems that only pass calls on are left out.",
        ),
        gemTable(selection),
      ),
      startsCard(selection),
    ),
    waitsCard(selection),
  ];
}
