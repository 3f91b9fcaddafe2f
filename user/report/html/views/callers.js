// The callers and callees of one method or line.
import { marked, percent } from "../../web/words.js";
import { address, go, link } from "../model/address.js";
import { choiceOf, chosenGrain, codeIn, grainInAddress, keysOf } from "../model/chosen.js";
import { callsOf, hotCode } from "../model/hot.js";
import { totalOf, weigh } from "../model/selection.js";
import { fullName } from "../model/stacks.js";
import { sharesOf } from "../model/sums.js";
import { card, div, figures, remark, segments } from "../parts/cards.js";
import { amountInWords, chosenMeasure, measureSwitch } from "../parts/measures.js";
import { legend, plainBar, splitBar } from "../parts/shares.js";
import {
  chartColumn,
  codeCell,
  codeColumn,
  numberColumn,
  percentColumn,
  table,
} from "../parts/table.js";
import { byEndpoint } from "./endpoints.js";
/** @import { Choice } from "../model/chosen.js" */
/** @import { Code, CountedCode, Measure } from "../model/data.js" */
/** @import { Hot } from "../model/hot.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Grain } from "../model/stacks.js" */

/** @type {[grain: Grain, label: string][]} */
const GRAINS = [
  ["methods", "Calling methods"],
  ["lines", "Calling lines"],
];

/** @param {Grain} grain */
function chooser(grain) {
  return (/** @type {Code} */ code) => go({ view: "callers", ...choiceOf(code, grain) });
}

/**
 * @param {Measure} measure
 * @param {Hot[]} methods
 * @param {number} all
 */
function methodsCard({ unit }, methods, all) {
  const columns = [
    codeColumn("Method", chooser("methods")),
    percentColumn("Self", (/** @type {Hot} */ row) => row.self, all),
    percentColumn("Total", (/** @type {Hot} */ row) => row.total, all),
  ];
  const options = { name: "callers", searchText: fullName, empty: `No ${unit[1]}.` };
  return card("Choose a method", table(methods, columns, options));
}

/**
 * @param {Selection} selection
 * @param {Measure} measure
 * @param {Choice} choice
 */
function callCards(selection, measure, choice) {
  const grain = chosenGrain();
  const leaves = selection.leaves(measure);
  const calls = callsOf(weigh(leaves), keysOf(choice, "lines"), grain);
  const [all, total, own] = [leaves, calls.under, calls.own].map(totalOf);
  const [one, many] = measure.unit;
  /**
   * @param {string} heading
   * @param {CountedCode[]} rows
   * @param {(row: Code) => void} open
   * @param {string} empty
   */
  const list = (heading, rows, open, empty) =>
    table(
      rows,
      [
        codeColumn(heading, open),
        chartColumn("", (row) => plainBar(row.count, total)),
        percentColumn("Share", (row) => row.count, total),
        numberColumn(
          many[0].toUpperCase() + many.slice(1),
          (row) => row.count,
          (n) => marked(measure.mark, n),
        ),
      ],
      { shown: 8, empty },
    );
  const shares = sharesOf(calls.under);
  const chosen = card(
    choice.line ? "Line" : "Method",
    link(
      { view: "flamegraph", ...choice, search: "", zoom: "" },
      { class: "onward" },
      "Flamegraph",
    ),
    div("chosen", codeCell(codeIn(choice))),
    total === 0
      ? remark(`It is in no ${one} that the filters leave.`)
      : figures([
          ["With its callees", percent(total, all), amountInWords(measure, total)],
          ["As the innermost frame", percent(own, all), amountInWords(measure, own)],
        ]),
    total > 0 && measure.parts.length > 1 && legend(shares, selection.scope, measure),
    total > 0 && measure.parts.length > 1 && splitBar(shares),
    measure.note && remark(measure.note),
    total > 0 && remark("Shares below are of its total. With recursion, they can add up to more."),
  );
  if (total === 0) return [chosen];
  const endpoints = Array.from(byEndpoint(calls.under), ([name, { count }]) => ({
    name,
    location: "",
    count,
  }));
  return [
    chosen,
    div(
      "pair",
      card(
        "Callers",
        list("Called by", calls.callers, chooser(grain), "None: its stacks start with it."),
      ),
      card("Callees", list("Calls", calls.callees, chooser("methods"), "None was seen.")),
      calls.lines.length > 1 && card("Its lines", list("Line", calls.lines, chooser("lines"), "")),
      selection.scope.endpoints.length > 0 &&
        card(
          "Its endpoints",
          list("Endpoint", endpoints, ({ name }) => go({ endpoint: name }), ""),
        ),
    ),
  ];
}

/** @param {Selection} selection */
export function callersView(selection) {
  const measure = chosenMeasure(selection);
  const methods = hotCode(selection, "methods", measure);
  const { method, defined, line } = address;
  const hottest = methods.find(({ location }) => location) ?? methods[0];
  const choice = method ? { method, defined, line } : hottest && choiceOf(hottest, "methods");
  const controls = div(
    "controls",
    measureSwitch(selection),
    segments("Callers as", GRAINS, chosenGrain(), (grain) => go(grainInAddress(grain))),
  );
  return [
    div(
      "sided",
      div("view", controls, ...(choice ? callCards(selection, measure, choice) : [])),
      methodsCard(measure, methods, totalOf(selection.leaves(measure))),
    ),
  ];
}
