// Tables that sort by any column, and show more rows on request.
import { button, element } from "../../web/dom.js";
import { sortRows } from "../../web/sorting.js";
import { counted, percent, whole } from "../../web/words.js";
import { address, amend } from "../model/address.js";
import { div, remark, withCode } from "./cards.js";
/** @import { Attributes, Child } from "../../web/dom.js" */
/** @import { Code, Rows } from "../model/data.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} heading
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => number | string | null} [order] Without it, the column does not sort.
 * @property {"number" | "chart" | "code" | "words" | "short"} kind Its class in the style sheet.
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [empty] What stands in for a table without rows.
 * @property {number} [shown] How many rows it starts with.
 * @property {boolean} [brief] It has only its first few rows, and no button for more.
 * @property {(row: Row) => string} [searchText] Gives it a filter.
 * @property {"filter" | "compiled"} [searchKey] Where the address has that filter's text.
 * @property {string} [name] With one, it keeps its order and length when it is drawn again.
 */

const BRIEF_ROWS = 7;
const FIRST_ROWS = 15;
const MORE_ROWS = 200;
const COLUMNS_ON_A_PHONE = 3;

/** @type {Map<string, {limit: number, heading?: string, wasSorted?: ?string}>} By name. */
const kept = new Map();

/**
 * @template Row
 * @param {Rows<Row> | Row[]} source In the order that it starts with.
 * @param {Column<Row>[]} columns
 * @param {TableOptions<Row>} [options]
 */
export function table(source, columns, options = {}) {
  const { rows: given, leftOut } = Array.isArray(source) ? { rows: source, leftOut: 0 } : source;
  if (given.length === 0) return remark(options.empty ?? "None.");
  const rows = [...given];
  const { searchText, searchKey = "filter", name } = options;
  const choices = (name && kept.get(name)) || { limit: 0 };
  if (name) kept.set(name, choices);
  choices.limit = Math.max(
    choices.limit,
    options.brief ? BRIEF_ROWS : (options.shown ?? FIRST_ROWS),
  );

  const body = element("tbody");
  const status = element("span", { class: "remark", role: "status" });
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
  });
  const more = button("Show more", () => {
    choices.limit += MORE_ROWS;
    fill();
  });
  const headings = columns.map(({ heading, order, kind }) => {
    const cell = element("th", { class: kind, scope: "col" });
    const sort = () => {
      Object.assign(choices, { heading, wasSorted: cell.getAttribute("aria-sort") });
      if (order) sortRows(rows, cell, kind === "number", order);
      fill();
    };
    if (order && heading === choices.heading) {
      if (choices.wasSorted) cell.setAttribute("aria-sort", choices.wasSorted);
      sortRows(rows, cell, kind === "number", order);
    }
    cell.append(order ? button(heading, sort) : heading);
    return cell;
  });
  const head = element("thead", {}, element("tr", {}, ...headings));

  function fill() {
    const query = filter.value.toLowerCase();
    const found =
      query && searchText
        ? rows.filter((row) => searchText(row).toLowerCase().includes(query))
        : rows;
    const lines = found.slice(0, choices.limit).map((row) => {
      const cells = columns.map(({ heading, kind, cell }) =>
        element("td", { class: kind, "data-heading": heading }, cell(row)),
      );
      return element("tr", {}, ...cells);
    });
    body.replaceChildren(...lines);
    more.hidden = lines.length === found.length;
    status.textContent = [
      lines.length < rows.length ? `${whole(lines.length)} of ${counted(rows.length, "row")}.` : "",
      leftOut ? `The page leaves out ${counted(leftOut, "more row")}.` : "",
    ]
      .join(" ")
      .trim();
  }

  filter.value = address[searchKey];
  filter.addEventListener("input", () => {
    amend({ [searchKey]: filter.value });
    fill();
  });
  fill();
  return div(
    columns.filter(({ kind }) => kind !== "chart").length > COLUMNS_ON_A_PHONE
      ? "table wide"
      : "table",
    searchText && filter,
    div("scroller", element("table", {}, head, body)),
    !options.brief && div("footer", more, status),
  );
}

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => ?number} value
 * @param {(value: number) => string} [words]
 * @returns {Column<Row>}
 */
export function numberColumn(heading, value, words = whole) {
  const cell = (/** @type {Row} */ row) => {
    const known = value(row);
    return known === null ? "n/a" : words(known);
  };
  return { heading, kind: "number", order: value, cell };
}

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => number} value
 * @param {number} all
 */
export function percentColumn(heading, value, all) {
  return numberColumn(heading, value, (part) => percent(part, all));
}

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => ?string} value
 * @param {"code" | "words" | "short"} [kind]
 * @returns {Column<Row>}
 */
export function textColumn(heading, value, kind = "short") {
  return {
    heading,
    kind,
    order: value,
    cell: (row) =>
      kind === "words"
        ? element("span", {}, ...withCode(value(row) ?? ""))
        : element("span", { title: value(row) ?? "" }, value(row)),
  };
}

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => HTMLElement} cell
 * @returns {Column<Row>}
 */
export function chartColumn(heading, cell) {
  return { heading, kind: "chart", cell };
}

/**
 * A method above its location, which loses its start if it is too long.
 * @param {Code} code
 * @param {() => void} [open]
 * @param {Attributes} [more] For the name.
 * @param {?string} [tag] It goes beside the name.
 */
export function codeCell({ name, location }, open, more, tag) {
  const attributes = { class: "name", title: name, ...more };
  return div(
    tag ? "tagged" : "",
    open ? button(name, open, attributes) : element("span", attributes, name),
    tag && element("small", { title: tag }, tag),
    location &&
      element("span", { class: "path", title: location }, element("bdi", { dir: "ltr" }, location)),
  );
}

/**
 * @template {Code} Row
 * @param {string} heading
 * @param {(row: Row) => void} [open] Makes the name a button.
 * @returns {Column<Row>}
 */
export function codeColumn(heading, open) {
  const cell = (/** @type {Row} */ row) => codeCell(row, open && (() => open(row)));
  return { heading, kind: "code", order: (row) => row.name, cell };
}
