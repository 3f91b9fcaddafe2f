// Where code leaves the JIT and why, and the calls that it does not specialise.
import { processesOf } from "../model/data.js";
import { card, div, element, figures, remark } from "../../web/dom.js";
import { openInFlame } from "./flame.js";
import { placesOf, plainBar } from "../parts/shares.js";
import { fullName } from "../model/stacks.js";
import {
  chartColumn,
  codeColumn,
  numberColumn,
  percentColumn,
  table,
  textColumn,
} from "../parts/table.js";
import { exitCount, sum } from "../../web/words.js";

/**
 * Advice marks its code with backticks.
 * @param {string} advice
 */
function withCode(advice) {
  return advice.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));
}

/** @param {import("../model/data.js").ExitSite} site */
function causeOf({ cause, operands, advice }) {
  return div(
    "",
    element("p", {}, element("strong", {}, cause)),
    operands && element("p", { class: "operands" }, operands),
    advice && remark(...withCode(advice)),
  );
}

/**
 * @param {import("../model/data.js").Exits} exits
 * @param {import("./methods.js").Length} [length]
 */
export function exitSiteTable({ sites, atSites, trust, ranks, sentence }, length = {}) {
  /** @type {import("../parts/table.js").Column<import("../model/data.js").ExitSite>[]} */
  const columns = [
    codeColumn("Site", (site) =>
      openInFlame(site, { source: "exits", direction: "callers", grain: "lines" }),
    ),
    textColumn("Instruction", (site) => site.insn),
  ];
  // Lower bounds are neither sorted nor shared out.
  if (!ranks) {
    columns.push({ heading: "Exits", kind: "number", cell: (site) => exitCount(trust, site.count) });
  } else {
    columns.push(
      numberColumn(
        "Exits",
        (site) => site.count,
        (count) => exitCount(trust, count),
      ),
      percentColumn("Share", (site) => site.count, atSites),
    );
  }
  if (sites.rows.some((site) => site.interval)) {
    columns.push({ heading: "95% interval", kind: "number", cell: (site) => site.interval ?? "" });
  }
  if (length.brief) return table(sites, columns, { ...length, empty: sentence });
  columns.push({ heading: "Cause and advice", kind: "words", cell: causeOf });
  return table(sites, columns, {
    shown: 10,
    searchText: (site) => `${fullName(site)} ${site.insn} ${site.cause}`,
  });
}

/** @param {import("../model/data.js").Exits} exits */
export function exitTotal({ trust: ofSites, estimated, kinds, interval, fromVm }) {
  const trust = estimated ? "estimate" : ofSites;
  const note = { none: "not counted", exact: "exact", estimate: "estimate", bound: "lower bound" };
  /** @type {[string, string, string]} */
  const figure = [
    "Side exits",
    exitCount(fromVm ? "exact" : trust, kinds[0]),
    fromVm ? "the VM's own count" : note[trust] + (interval ? `; ${interval} at 95%` : ""),
  ];
  return figure;
}

/** @param {import("../model/data.js").Exits} exits */
function exitTotals(exits) {
  const { trust, kinds, sentence, cost } = exits;
  const [, stubs, returns, unclassified] = kinds.map((count) => exitCount(trust, count));
  return card(
    "Side exits",
    element("p", {}, sentence),
    cost && remark(cost),
    trust !== "none" &&
      figures([
        exitTotal(exits),
        ["Stub exits", stubs, "outside the total"],
        ["Exception returns", returns, "outside the total"],
        ["Unclassified", unclassified, "outside the total"],
      ]),
  );
}

/** @param {import("../model/data.js").Exits} exits */
function insnsCard({ insns, trust, atSites }) {
  return card(
    "Exits by instruction",
    table(
      insns,
      [
        textColumn("Instruction", (row) => row.name, "code"),
        chartColumn("", (row) => plainBar(row.count, insns.rows[0].count, "exits")),
        numberColumn(
          "Exits",
          (row) => row.count,
          (count) => exitCount(trust, count),
        ),
        percentColumn("Share", (row) => row.count, atSites),
      ],
      { shown: 10 },
    ),
  );
}

/** @param {import("../model/data.js").Scope} scope */
function dispatchCard(scope) {
  const samples = sum(placesOf(processesOf(scope)));
  const unranked = scope.unrankedDispatches;
  return card(
    "Calls through dynamic dispatch",
    remark(
      "Shares of all samples, not the cost of dispatch: Self had the called method as the " +
        "innermost Ruby frame, and Under had this as the innermost such call. Calls of C methods " +
        "and blocks do not show.",
    ),
    table(
      scope.dispatches,
      [
        codeColumn("Site", (row) => openInFlame(row, { grain: "lines" })),
        textColumn("Call", (row) => row.call ?? "(not read)"),
        percentColumn("Self", (row) => row.self, samples),
        percentColumn("Under", (row) => row.count, samples),
        textColumn("Receivers", (row) => row.receivers, "words"),
      ],
      { shown: 10, empty: samples ? (unranked ?? "No sample found one.") : "n/a: no samples" },
    ),
    scope.dispatches.rows.length > 0 && unranked && remark(unranked),
  );
}

/** @param {import("../model/data.js").Scope} scope */
export function exitsView(scope) {
  const { exits } = scope;
  const any = exits.sites.rows.length > 0;
  return [
    exitTotals(exits),
    any && card(exits.ranks ? "Exit sites" : "Exit sites seen, not ranked", exitSiteTable(exits)),
    dispatchCard(scope),
    any && exits.ranks && insnsCard(exits),
  ];
}
