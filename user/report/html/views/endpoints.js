// Time by endpoint. A row filters every view.
import { counted, fixed, marked, percent } from "../../web/words.js";
import { go } from "../model/address.js";
import { shareNamed } from "../model/data.js";
import { endpointOf, NO_ENDPOINT } from "../model/selection.js";
import { noSum, sumBy } from "../model/sums.js";
import { card, remark } from "../parts/cards.js";
import { splitBar, unknownShares } from "../parts/shares.js";
import { chartColumn, codeCell, numberColumn, percentColumn, table } from "../parts/table.js";
/** @import { Endpoint } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Leaf } from "../model/stacks.js" */
/** @import { Sum } from "../model/sums.js" */
/** @import { Column } from "../parts/table.js" */

/** @typedef {Sum & {name: string, known: Endpoint | undefined}} Row */

const FIRST_ROWS = 8;

/** @param {Leaf[]} leaves */
export function byEndpoint(leaves) {
  return sumBy(leaves, ({ thread }) => endpointOf(thread));
}

/** @param {number} value */
function inSeconds(value) {
  return `${fixed(value, 2)} s`;
}

/**
 * The kernel accounts CPU time for the whole recording. That of a range is known from samples.
 * @param {Selection} all
 * @returns {Column<Row>}
 */
function cpuColumn({ range, cpu: { perSecond } }) {
  const isSampled = (/** @type {Row} */ { known }) => range !== null || !known;
  const cpu = (/** @type {Row} */ row) => {
    if (!isSampled(row)) return row.known?.cpu_s ?? null;
    return perSecond ? row.count / perSecond : null;
  };
  const cell = (/** @type {Row} */ row) => {
    const value = cpu(row);
    return value === null ? "n/a" : (isSampled(row) ? "\u2248\u00a0" : "") + inSeconds(value);
  };
  return { heading: "CPU", kind: "number", order: cpu, cell };
}

/**
 * @param {Selection} all
 * @returns {Column<Row>[]}
 */
function exitsColumns(all) {
  const measure = all.measure(all.scope.exits.measure);
  if (!all.scope.endpoints.some(({ exits }) => exits !== null)) return [];
  const sums = byEndpoint(all.leaves(measure));
  const count = (/** @type {Row} */ { name }) => sums.get(name)?.count ?? 0;
  const isCounted = all.range !== null || measure.mark === "";
  const cell = (/** @type {Row} */ row) =>
    isCounted
      ? marked(measure.mark, count(row))
      : (row.known?.exits?.replace("~", "\u2248\u00a0") ?? "n/a");
  return [{ heading: "Side exits", kind: "number", order: count, cell }];
}

/** @param {Selection} selection */
export function endpointsCard(selection) {
  const { scope, endpoint } = selection;
  if (scope.endpoints.length === 0) return null;
  const all = selection.with({ endpoint: null });
  const sums = byEndpoint(all.leaves());
  const waits = all.waits();
  const waiting = byEndpoint(waits?.leaves ?? []);
  const known = new Map(scope.endpoints.map((each) => [each.name, each]));
  const names = [...new Set([...sums.keys(), ...waiting.keys()])];
  // What is outside every endpoint comes last, since it is no answer to which one is slow.
  names.sort((a, b) => Number(a === NO_ENDPOINT) - Number(b === NO_ENDPOINT));
  const rows = names.map((name) => ({
    name,
    known: known.get(name),
    ...(sums.get(name) ?? noSum()),
  }));
  const [most] = sums.values();
  const gc = shareNamed("gc");
  const knowsGc = !unknownShares(scope).includes(gc);

  const nameCell = (/** @type {Row} */ row) =>
    codeCell(
      { name: row.name, location: "" },
      () => go({ endpoint: row.name === endpoint ? "" : row.name }),
      { id: `endpoint-${names.indexOf(row.name)}`, "aria-pressed": String(row.name === endpoint) },
      row.known?.remark,
    );
  /** @type {Column<Row>[]} */
  const columns = [
    { heading: "Endpoint", kind: "code", order: (row) => row.name, cell: nameCell },
    chartColumn("CPU time by place", (row) => splitBar(row.shares, most?.count ?? 0)),
    percentColumn("Share", (row) => row.count, all.samples),
    cpuColumn(all),
    numberColumn("Samples", (row) => row.count),
    {
      heading: "GC",
      kind: "number",
      order: (row) => (knowsGc && row.count ? row.shares[gc] / row.count : null),
      cell: (row) => percent(row.shares[gc], knowsGc ? row.count : 0, 0),
    },
  ];
  if (waits)
    columns.push(numberColumn("Waiting", (row) => waiting.get(row.name)?.count ?? 0, inSeconds));
  const count = counted(names.filter((name) => name !== NO_ENDPOINT).length, "endpoint");
  return card(
    "Endpoints",
    remark(`${count}. Choose one to filter every view, and again for all.`),
    table(rows, [...columns, ...exitsColumns(all)], {
      name: "endpoints",
      shown: Math.max(FIRST_ROWS, names.indexOf(endpoint ?? "") + 1),
      searchText: rows.length > 3 * FIRST_ROWS ? (row) => row.name : undefined,
      empty: "None ran in this time.",
    }),
  );
}
