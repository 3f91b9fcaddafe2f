// The data that dashboard.c writes into the page, and how its values are worded.
import { byId } from "../../report/web/dom.js";

/**
 * @typedef {object} Metric
 * @property {string} title
 * @property {number} column Its place among an entry's values.
 * @property {keyof FORMATS} format
 * @property {number} better 1 if more is, -1 if less is, and else 0.
 * @property {boolean} inPoints Its change is a difference, and not a percentage.
 */

/** @typedef {?number | [estimate: number, ...interval: number[]]} Value */

/**
 * @typedef {[day: string, revision: string, ruby: string, complete: boolean, report: ?string,
 *   values: Value[]]} EntryRow
 */

/**
 * @type {{metrics: Metric[], leastChange: number,
 *   series: {name: string, jit: string, title: string, json: string, rows: EntryRow[]}[]}}
 */
const data = JSON.parse(byId("data").textContent);

/** @param {string} path Inside the history's folder. */
const linkTo = (path) => path.split("/").map(encodeURIComponent).join("/");

export const { metrics, leastChange } = data;
export const allSeries = data.series.map(({ json, rows, ...names }) => ({
  ...names,
  json: linkTo(json),
  entries: rows.map(([day, revision, ruby, complete, report, values]) => {
    const label = `${day} ${revision}`.trimEnd();
    return { day, label, ruby, complete, report: report && linkTo(report), values };
  }),
}));

/** @typedef {typeof allSeries[0]} Series */
/** @typedef {Series["entries"][0]} Entry */

/** @param {number} digits */
function withDecimals(digits) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return new Intl.NumberFormat("en-US", options).format;
}
const [whole, tenths, hundredths] = [0, 1, 2].map(withDecimals);

/** @satisfies {Record<string, (value: number) => string>} */
export const FORMATS = {
  whole,
  tenths,
  hundredths,
  seconds: (value) => `${hundredths(value)} s`,
  milliseconds: (value) => `${tenths(value)} ms`,
  bytes: (value) =>
    value < 2 ** 20 ? `${tenths(value / 1024)} KiB` : `${hundredths(value / 2 ** 20)} MiB`,
  // Only all is 100%.
  exactPercent: (value) => `${hundredths(value < 100 ? Math.min(value, 99.99) : value)}%`,
  sampledPercent: (value) => `${tenths(value)}%`,
};

/**
 * @param {Entry | undefined} entry
 * @param {Metric} metric
 */
export function valueOf(entry, { column }) {
  const value = entry?.values[column] ?? null;
  return Array.isArray(value) ? value[0] : value;
}

/**
 * @param {Entry | undefined} entry
 * @param {Metric} metric
 */
export function wordsOf(entry, { column, format }) {
  const value = entry?.values[column] ?? null;
  if (!Array.isArray(value)) return value === null ? "n/a" : FORMATS[format](value);
  const [estimate, ...interval] = value.map((each) => FORMATS[format](each));
  return `about ${estimate}${interval.length ? ` (${interval.join(" to ")})` : ""}`;
}
