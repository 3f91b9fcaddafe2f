// Time by method, line, gem and entry point, and the waits.
import { processesOf, report } from "../model/data.js";
import { card, div, remark, segments } from "../../web/dom.js";
import { openInFlame } from "./flame.js";
import { hotCode } from "../model/hot.js";
import { placesOf, plainBar, splitBar } from "../parts/shares.js";
import { fullName } from "../model/stacks.js";
import {
  chartColumn,
  codeColumn,
  numberColumn,
  percentColumn,
  table,
  textColumn,
} from "../parts/table.js";
import { seconds, sum } from "../../web/words.js";

/** @typedef {{shown?: number, brief?: boolean}} Length */

const NO_SAMPLES = "n/a: no samples";

/**
 * @param {import("../model/hot.js").Hot[]} rows
 * @param {import("../model/stacks.js").Grain} grain
 * @param {number} samples
 * @param {Length} length
 */
export function hotTable(rows, grain, samples, length) {
  /** @type {import("../parts/table.js").Column<import("../model/hot.js").Hot>[]} */
  const columns = [
    codeColumn(grain === "methods" ? "Method" : "Line", (row) => openInFlame(row, { grain })),
    chartColumn("Self time by place", (row) => splitBar(row.places, rows[0].self)),
    percentColumn("Self", (row) => row.self, samples),
    percentColumn("Total", (row) => row.total, samples),
  ];
  if (length.brief) return table(rows, columns, { ...length, empty: NO_SAMPLES });
  columns.push(numberColumn("Self samples", (row) => row.self));
  return table(rows, columns, { empty: NO_SAMPLES, searchText: fullName });
}

/**
 * @param {import("../model/data.js").Scope} scope
 * @param {number} samples
 * @param {Length} [length]
 */
export function gemTable({ gems }, samples, length) {
  return table(
    gems,
    [
      textColumn("Gem", (row) => row.name, "code"),
      chartColumn("", (row) => plainBar(row.self, gems.rows[0].self)),
      percentColumn("Self", (row) => row.self, samples),
      percentColumn("Total", (row) => row.total, samples),
    ],
    { ...length, empty: NO_SAMPLES },
  );
}

/**
 * @param {import("../model/data.js").Scope} scope
 * @param {number} samples
 * @param {Length} [length]
 */
export function entryPointTable({ entryPoints }, samples, length) {
  return table(
    entryPoints,
    [
      codeColumn("Entry point"),
      chartColumn("", (row) => plainBar(row.count, entryPoints.rows[0].count)),
      percentColumn("Share", (row) => row.count, samples),
    ],
    { ...length, empty: NO_SAMPLES },
  );
}

/** @param {import("../model/data.js").Scope} scope */
function waitsCard({ waits }) {
  return card(
    "Waits",
    remark("Time off the CPU, summed over threads."),
    table(waits, [
      codeColumn("Method", (row) => openInFlame(row, { source: "wall" })),
      textColumn("Wait", (row) => row.wait),
      chartColumn("", (row) => plainBar(row.seconds, waits.rows[0].seconds, "waiting")),
      numberColumn("Time", (row) => row.seconds, seconds),
    ]),
  );
}

/** @param {import("../model/data.js").Scope} scope */
export function methodsView(scope) {
  const samples = sum(placesOf(processesOf(scope)));
  const holder = div("");
  const choose = (/** @type {import("../model/stacks.js").Grain} */ grain) =>
    holder.replaceChildren(hotTable(hotCode(scope, grain), grain, samples, {}));
  choose("methods");
  return [
    card(
      "Hot code",
      remark("Shares of CPU samples. Total takes in callees. A leaf in JIT code has no line."),
      segments(
        "Rows",
        [
          ["methods", "Methods"],
          ["lines", "Lines"],
        ],
        "methods",
        choose,
      ),
      holder,
    ),
    div(
      "pair",
      card(
        "Time by gem",
        remark("C methods and the GC count for their caller. Gems that only pass calls on are left out."),
        gemTable(scope, samples),
      ),
      card(
        "Time by entry point",
        remark("Where the application's own code was entered."),
        entryPointTable(scope, samples),
      ),
    ),
    report.recording.wall && waitsCard(scope),
  ];
}
