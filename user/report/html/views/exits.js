// Where code leaves the JIT and why, and the calls that it does not specialise.
import { element } from "../../web/dom.js";
import { marked, percent, sum } from "../../web/words.js";
import { totalOf } from "../model/selection.js";
import { fullName } from "../model/stacks.js";
import { byRow } from "../model/sums.js";
import { card, div, figures, remark, withCode } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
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
/** @import { Selection } from "../model/selection.js" */
/** @import { Column } from "../parts/table.js" */

/** @param {ExitSite} site */
function causeOf({ cause, operands, advice }) {
  return div(
    "",
    element("p", {}, element("strong", {}, cause)),
    operands && element("p", { class: "operands" }, ...withCode(operands)),
    advice && remark(advice),
  );
}

/**
 * @param {Exits} exits
 * @returns {Column<{count: number}>[]}
 */
function countColumns({ mark, atSites }) {
  return [
    numberColumn(
      "Exits",
      (row) => row.count,
      (count) => marked(mark, count),
    ),
    percentColumn("Share", (row) => row.count, atSites),
  ];
}

/** @param {{name: string, location: string, insn: string}} site */
function keyOf({ name, location, insn }) {
  return `${name}\n${location}\n${insn}`;
}

/** @param {Selection} selection Whether its exit sites can be compared. */
export function ranksSites(selection) {
  const { exits } = selection.scope;
  return exits.ranks && (!selection.isNarrowed || selection.measure(exits.measure).mark === "");
}

/**
 * Costs and intervals are only known for a whole scope. Causes are those of the whole scope.
 * @param {Selection} selection
 * @returns {Exits}
 */
function exitsOf(selection) {
  const { exits } = selection.scope;
  if (!selection.isNarrowed || exits.mark === null) return exits;
  const measure = selection.measure(exits.measure);
  const leaves = selection.leaves(measure);
  const known = new Map(exits.sites.rows.map((site) => [keyOf(site), site]));
  const rows = byRow(leaves).map(({ detail: insn, ...site }) => {
    const {
      cause = "n/a",
      operands = null,
      advice = null,
    } = known.get(keyOf({ ...site, insn })) ?? {};
    return { ...site, insn, cause, operands, advice, interval: null, cost: null };
  });
  const insns = Array.from(
    Map.groupBy(rows, ({ insn }) => insn),
    ([name, sites]) => ({
      name,
      count: sum(sites.map(({ count }) => count)),
    }),
  );
  const atSites = totalOf(leaves);
  return {
    ...exits,
    mark: measure.mark,
    total: ["Side exits", marked(measure.mark, atSites)],
    others: [],
    atSites,
    sentence: measure.note ?? "",
    ranks: ranksSites(selection),
    cost: null,
    sites: { rows, leftOut: 0 },
    insns: { rows: insns.sort((a, b) => b.count - a.count), leftOut: 0 },
  };
}

/** @param {Selection} selection */
export function exitSiteTable(selection, { brief = false } = {}) {
  const exits = exitsOf(selection);
  const { samples } = selection.scope;
  const { measure, sites, mark, ranks, sentence } = exits;
  /** @type {Column<ExitSite>[]} */
  const columns = [
    codeColumn("Site", (site) => openInFlame(site, "lines", { measure, inverted: "1" })),
    textColumn("Instruction", (site) => site.insn),
  ];
  if (sites.rows.some((site) => site.cost !== null)) {
    columns.push(
      numberColumn(
        "Cost",
        (site) => site.cost,
        (cost) => percent(cost, samples),
      ),
    );
  }
  // Lower bounds are neither sorted nor shared out.
  if (ranks) columns.push(...countColumns(exits));
  else columns.push({ heading: "Exits", kind: "number", cell: (site) => marked(mark, site.count) });
  if (sites.rows.some((site) => site.interval)) {
    columns.push({ heading: "95% interval", kind: "number", cell: (site) => site.interval ?? "" });
  }
  if (brief)
    return table(sites, columns, {
      brief,
      empty: selection.isNarrowed && mark !== null ? "None was seen." : sentence,
    });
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
    element("p", {}, ...withCode(sentence)),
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
        codeColumn("Site", (row) => openInFlame(row, "lines")),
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

/** @param {Selection} selection */
export function exitsView(selection) {
  const exits = exitsOf(selection);
  const any = exits.sites.rows.length > 0;
  return [
    totalsCard(exits),
    any &&
      card(
        exits.ranks ? "Exit sites" : "Exit sites seen, not ranked",
        selection.isNarrowed &&
          remark("Each cause is judged by all of a site's exits, unfiltered."),
        selection.appOnly && remark("A site is where the exit happened, even if that is in a gem."),
        exitSiteTable(selection),
      ),
    unfiltered(selection, dispatchCard(selection.scope)),
    any && exits.ranks && insnsCard(exits),
  ];
}
