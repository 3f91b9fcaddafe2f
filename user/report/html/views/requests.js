// The slow requests and jobs, and what one of them did in time order.
import { fixed, seconds } from "../../web/words.js";
import { address, go, link } from "../model/address.js";
import { report } from "../model/data.js";
import { endpointOf } from "../model/selection.js";
import { timeInWords } from "../model/spans.js";
import { stateNamed, STATES } from "../model/states.js";
import { card, remark } from "../parts/cards.js";
import { flameChart } from "../parts/flame_chart.js";
import { legendOf } from "../parts/shares.js";
import { codeCell, numberColumn, table, textColumn } from "../parts/table.js";
/** @import { SlowRequest } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Column } from "../parts/table.js" */

const FIRST_ROWS = 6;

/** @param {Selection} selection */
function requestsIn({ hasThread, range }) {
  return report.slow.rows.filter(
    ({ thread, start, length }) =>
      hasThread[thread] && (!range || (start < range.to && start + length > range.from)),
  );
}

/** @param {SlowRequest} request */
function numberOf(request) {
  return String(report.slow.rows.indexOf(request) + 1);
}

/**
 * @param {SlowRequest[]} rows
 * @param {SlowRequest} [chosen] Without one, the table is brief.
 */
function requestTable(rows, chosen) {
  const open = (/** @type {SlowRequest} */ row) =>
    codeCell(
      { name: endpointOf(row.thread), location: "" },
      () => go({ request: numberOf(row), ...(!chosen && { view: "requests" }) }),
      { id: `request-${numberOf(row)}`, "aria-pressed": String(row === chosen) },
    );
  /** @type {Column<SlowRequest>[]} */
  const columns = [
    { heading: "Endpoint", kind: "code", order: (row) => endpointOf(row.thread), cell: open },
    numberColumn("Began", (row) => row.start, timeInWords),
    { heading: "Took", kind: "number", order: (row) => row.duration, cell: (row) => row.took },
    numberColumn(
      "CPU",
      (row) => row.cpu,
      (cpu) => `${fixed(cpu, 2)} s`,
    ),
    textColumn("Mostly", (row) => row.state),
    { heading: "In", kind: "code", cell: (row) => row.line && codeCell(row.line) },
  ];
  const leftOut = rows.length === report.slow.rows.length ? report.slow.leftOut : 0;
  return table(
    { rows, leftOut },
    columns,
    chosen
      ? { name: "requests", shown: Math.max(FIRST_ROWS, rows.indexOf(chosen) + 1) }
      : { brief: true },
  );
}

/**
 * @param {SlowRequest} request
 * @param {Selection} selection
 */
function requestCard(request, { appOnly }) {
  const amounts = STATES.map(() => 0);
  for (const [, length, , , state] of request.steps) amounts[stateNamed(state)] += length;
  const [, thread] = report.counts.threads[request.thread];
  return card(
    "In time order",
    remark(`${endpointOf(request.thread)} took ${request.took}, on ${thread}. `, "Time that was not seen is blank."),
    legendOf(amounts, STATES, seconds),
    flameChart(request, appOnly),
  );
}

/** @param {Selection} selection */
export function slowRequestsCard(selection) {
  const rows = requestsIn(selection);
  const all = link({ view: "requests" }, { class: "onward" }, "All");
  return rows.length > 0 && card("Slow requests", all, requestTable(rows));
}

/** @param {Selection} selection */
export function requestsView(selection) {
  const { reason, caveat, over } = report.slow;
  if (reason) return [card("Slow requests", remark(`They are n/a: ${reason}.`))];
  const rows = requestsIn(selection);
  const chosen = rows.find((row) => numberOf(row) === address.request) ?? rows[0];
  const about = `${chosen ? "These requests and jobs" : "No request or job"} took over ${seconds(over)}.`;
  return [
    card("Slow requests", remark(`${about} ${caveat ?? ""}`), chosen && requestTable(rows, chosen)),
    chosen && requestCard(chosen, selection),
  ];
}
