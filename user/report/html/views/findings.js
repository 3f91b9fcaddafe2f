// What to fix first, and what the time in native code was spent on.
import { element } from "../../web/dom.js";
import { byRow } from "../model/sums.js";
import { card, div, remark, withCode } from "../parts/cards.js";
import { plainBar } from "../parts/shares.js";
import { chartColumn, codeCell, percentColumn, table, textColumn } from "../parts/table.js";
import { openInFlame } from "./flame.js";
/** @import { Finding, Scope } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

/** @param {Finding} finding */
function findingItem({ cost, whole, interval, line, text, advice }) {
  return element(
    "li",
    {},
    div(
      "cost",
      element("strong", {}, cost),
      element("small", {}, interval),
      element("small", {}, `of ${whole}`),
    ),
    div(
      "",
      line && codeCell(line, () => openInFlame(line, "lines")),
      element("p", {}, ...withCode(text)),
      advice && remark(advice),
    ),
  );
}

/** @param {Scope} scope */
export function findingsCard({ findings }) {
  if (!findings) return null;
  if (findings.rows.length === 0) return card("Findings", remark(findings.none));
  return card(
    "Findings",
    remark("The costliest first, each with its 95% interval."),
    element("ol", { class: "findings" }, ...findings.rows.map(findingItem)),
  );
}

/** @param {Selection} selection */
export function nativeTimeCard(selection) {
  const { samples } = selection;
  const { nativeTime } = selection.scope;
  const kinds = byRow(selection.samplesIn("native"));
  if (!nativeTime || kinds.length === 0) return null;
  return card(
    "Native time",
    table(kinds, [
      textColumn("Spent on", (row) => row.name, "code"),
      chartColumn("", (row) => plainBar(row.count, kinds[0].count, "native")),
      percentColumn("Of all", (row) => row.count, samples),
    ]),
    nativeTime.caveat && remark(nativeTime.caveat),
  );
}
