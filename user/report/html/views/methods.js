// Time by method, line, gem and entry point, and the waits.
import { seconds } from "../../web/words.js";
import { hotCode } from "../model/hot.js";
import { fullName, GRAINS } from "../model/stacks.js";
import { card, div, remark, segments } from "../parts/cards.js";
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
/** @import { Scope, Waits } from "../model/data.js" */
/** @import { Hot } from "../model/hot.js" */
/** @import { Grain } from "../model/stacks.js" */
/** @import { Column } from "../parts/table.js" */

const NO_SAMPLES = "n/a: no samples";

/**
 * @param {Scope} scope
 * @param {Grain} grain
 */
export function hotTable(scope, grain, { brief = false } = {}) {
  const { samples } = scope;
  const rows = hotCode(scope, grain);
  /** @type {Column<Hot>[]} */
  const columns = [
    codeColumn(grain === "methods" ? "Method" : "Line", (row) => openInFlame(row, { grain })),
    chartColumn("Self time by place", (row) => splitBar(row.shares, rows[0].self)),
    percentColumn("Self", (row) => row.self, samples),
    percentColumn("Total", (row) => row.total, samples),
  ];
  if (brief) return table(rows, columns, { brief, empty: NO_SAMPLES });
  columns.push(numberColumn("Self samples", (row) => row.self));
  return table(rows, columns, { empty: NO_SAMPLES, searchText: fullName });
}

/** @param {Scope} scope */
export function gemTable({ gems, samples }, { brief = false } = {}) {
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

/** @param {Waits} waits */
function waitsCard(waits) {
  return card(
    "Waits",
    remark("Time off the CPU, summed over threads."),
    table(waits, [
      codeColumn("Method", (row) => openInFlame(row, { measure: waits.measure })),
      textColumn("Wait", (row) => row.wait),
      chartColumn("", (row) => plainBar(row.seconds, waits.rows[0].seconds, "waiting")),
      numberColumn("Time", (row) => row.seconds, seconds),
    ]),
  );
}

/** @param {Scope} scope */
export function methodsView(scope) {
  const holder = div("");
  const choose = (/** @type {Grain} */ grain) => holder.replaceChildren(hotTable(scope, grain));
  choose("methods");
  return [
    card(
      "Hot code",
      remark("Shares of CPU samples. Total takes in callees. A leaf in JIT code has no line."),
      segments("Rows", GRAINS, "methods", choose),
      holder,
    ),
    div(
      "pair",
      card(
        "Time by gem",
        remark(
          "C methods and the GC count for their caller. Gems that only pass calls on are left out.",
        ),
        gemTable(scope),
      ),
      card(
        "Time by entry point",
        remark("Where the application's own code was entered."),
        entryPointTable(scope),
      ),
    ),
    scope.waits && waitsCard(scope.waits),
  ];
}
