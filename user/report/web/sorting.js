// Sorts a table's rows by the heading that was chosen.

/** @typedef {number | string} SortKey */

/**
 * Numbers start with the largest, and text with the first. Choosing the same heading again turns
 * the order round. Unknown values come last either way.
 * @template Row
 * @param {Row[]} rows
 * @param {HTMLTableCellElement} heading Its `aria-sort` is set, and that of the others removed.
 * @param {boolean} isNumber
 * @param {(row: Row) => ?SortKey} keyOf
 * @param {(a: SortKey, b: SortKey) => number} [compare]
 */
export function sortRows(rows, heading, isNumber, keyOf, compare = plainOrder) {
  const was = heading.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : isNumber;
  for (const other of heading.parentElement?.children ?? []) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  rows.sort((one, other) => {
    const [a, b] = [keyOf(one), keyOf(other)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return descending ? compare(b, a) : compare(a, b);
  });
}

/**
 * @param {SortKey} a
 * @param {SortKey} b
 */
export function plainOrder(a, b) {
  return Number(a > b) - Number(a < b);
}
