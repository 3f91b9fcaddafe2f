// Where code leaves the JIT and why, and the calls that it does not specialise.
import { element } from "../../web/dom.js";
import { marked, percent } from "../../web/words.js";
import { fullName } from "../model/stacks.js";
import { card, div, figures, remark, withCode } from "../parts/cards.js";
import { plainBar } from "../parts/shares.js";
import {
  chartColumn,
  codeColumn,
  numberColumn,
  percentColumn,
  table,
  textColumn,
} from "../parts/table.js";
import { openInFlame } from "./flame.js";
/** @import { ExitSite, Exits, Scope } from "../model/data.js" */
/** @import { Column } from "../parts/table.js" */

/** @param {ExitSite} site */
function causeOf({ cause, operands, advice }) {
  return div(
    "",
    element("p", {}, element("strong", {}, cause)),
    operands && element("p", { class: "operands" }, operands),
    advice && remark(...withCode(advice)),
  );
}

/**
 * @param {Exits} exits
 * @returns {Column<{count: number}>[]}
 */
function countColumns({ mark, atSites }) {
  return [
    numberColumn("Exits", (row) => row.count, (count) => marked(mark, count)),
    percentColumn("Share", (row) => row.count, atSites),
  ];
}

/** @param {Scope} scope */
export function exitSiteTable({ exits, samples }, { brief = false } = {}) {
  const { measure, sites, mark, ranks, sentence } = exits;
  /** @type {Column<ExitSite>[]} */
  const columns = [
    codeColumn("Site", (site) =>
      openInFlame(site, { measure, direction: "callers", grain: "lines" }),
    ),
    textColumn("Instruction", (site) => site.insn),
  ];
  if (sites.rows.some((site) => site.cost !== null)) {
    columns.push(numberColumn("Cost", (site) => site.cost, (cost) => percent(cost, samples)));
  }
  // Lower bounds are neither sorted nor shared out.
  if (ranks) columns.push(...countColumns(exits));
  else columns.push({ heading: "Exits", kind: "number", cell: (site) => marked(mark, site.count) });
  if (sites.rows.some((site) => site.interval)) {
    columns.push({ heading: "95% interval", kind: "number", cell: (site) => site.interval ?? "" });
  }
  if (brief) return table(sites, columns, { brief, empty: sentence });
  columns.push({ heading: "Cause and advice", kind: "words", cell: causeOf });
  return table(sites, columns, {
    shown: 10,
    searchText: (site) => `${fullName(site)} ${site.insn} ${site.cause}`,
  });
}

/** @param {Exits} exits */
function totalsCard({ mark, total, others, sentence, cost }) {
  return card(
    "Side exits",
    element("p", {}, sentence),
    cost && remark(cost),
    mark !== null && figures([total, ...others]),
  );
}

/** @param {Exits} exits */
function insnsCard(exits) {
  const { insns } = exits;
  return card(
    "Exits by instruction",
    table(
      insns,
      [
        textColumn("Instruction", (row) => row.name, "code"),
        chartColumn("", (row) => plainBar(row.count, insns.rows[0].count, "exits")),
        ...countColumns(exits),
      ],
      { shown: 10 },
    ),
  );
}

/** @param {Scope} scope */
function dispatchCard({ dispatches, unrankedDispatches: unranked, samples }) {
  return card(
    "Calls through dynamic dispatch",
    remark(
      "Shares of all samples, not the cost of dispatch: Self had the called method as the " +
        "innermost Ruby frame, and Under had this as the innermost such call. Calls of C methods " +
        "and blocks do not show.",
    ),
    table(
      dispatches,
      [
        codeColumn("Site", (row) => openInFlame(row, { grain: "lines" })),
        textColumn("Call", (row) => row.call ?? "(not read)"),
        percentColumn("Self", (row) => row.self, samples),
        percentColumn("Under", (row) => row.count, samples),
        textColumn("Receivers", (row) => row.receivers, "words"),
      ],
      { shown: 10, empty: samples ? (unranked ?? "No sample found one.") : "n/a: no samples" },
    ),
    dispatches.rows.length > 0 && unranked && remark(unranked),
  );
}

/** @param {Scope} scope */
export function exitsView(scope) {
  const { exits } = scope;
  const any = exits.sites.rows.length > 0;
  return [
    totalsCard(exits),
    any && card(exits.ranks ? "Exit sites" : "Exit sites seen, not ranked", exitSiteTable(scope)),
    dispatchCard(scope),
    any && exits.ranks && insnsCard(exits),
  ];
}
