// A table that sorts by its headings, and becomes a list of cards where its columns do not fit.
import { element } from "../../report/web/dom.js";
import { plainOrder, sortRows } from "../../report/web/sorting.js";
import { currentPlace, remember } from "./place.js";
/** @import { Child } from "../../report/web/dom.js" */
/** @import { SortKey } from "../../report/web/sorting.js" */

/** @typedef {{key: ?SortKey, content: Child[], kind?: "text" | "quiet"}} Cell */

/**
 * Puts "3.4.9" before "3.4.10".
 * @param {SortKey} a @param {SortKey} b
 */
export const naturalOrder = (a, b) => String(a).localeCompare(String(b), "en", { numeric: true });

/**
 * @param {string[]} headings
 * @param {Cell[][]} rows
 */
export function sortableTable(headings, rows) {
  const lines = rows.map((cells) => {
    const made = cells.map(({ kind = "", content }, column) =>
      element("td", { class: kind, "data-heading": headings[column] }, ...content),
    );
    return { cells, row: element("tr", {}, ...made) };
  });
  const body = element("tbody", {}, ...lines.map(({ row }) => row));
  /** @param {number} column */
  const isText = (column) => rows[0]?.[column].kind === "text";
  /** @param {number} column */
  const sort = (column) => {
    const order = isText(column) ? naturalOrder : plainOrder;
    sortRows(lines, heads[column], !isText(column), ({ cells }) => cells[column].key, order);
    body.append(...lines.map(({ row }) => row));
    return heads[column].getAttribute("aria-sort");
  };
  const heads = headings.map((heading, column) => {
    const attributes = { scope: "col", class: isText(column) ? "text" : "" };
    const head = element("th", attributes, element("button", {}, heading));
    head.addEventListener("click", () => remember({ sort: { column, order: sort(column) } }));
    return head;
  });
  const head = element("thead", {}, element("tr", {}, ...heads));
  const was = currentPlace().sort;
  if (was && heads[was.column] && sort(was.column) !== was.order) sort(was.column);
  return element("div", { class: "rows" }, element("table", {}, head, body));
}

/** Call it once the tables are in the page, and whenever their width or their rows change. */
export function fitTables() {
  const top = scrollY;
  for (const frame of document.querySelectorAll(".rows")) {
    frame.classList.remove("cards");
    frame.classList.toggle("cards", frame.scrollWidth > frame.clientWidth);
  }
  // The page was shorter while it was measured.
  if (scrollY !== top) scrollTo(0, top);
}
