// The spans that the recording's time is divided into, ranges of them, and times in words.
import { fixed } from "../../web/words.js";
import { address } from "./address.js";
import { report } from "./data.js";

/**
 * @typedef {object} Range
 * @property {number} from In seconds.
 * @property {number} to
 * @property {number} first Of the recording's spans.
 * @property {number} last
 */

const DAY_S = 86400;

/**
 * The last span ends wherever the recording did. A short one joins the one before.
 * @returns {Range[]}
 */
function chartColumns() {
  const ends = report.recording.span_ends_s;
  const spans = ends.map((to, i) => ({ from: ends[i - 1] ?? 0, to, first: i, last: i }));
  if (spans.length < 2) return spans;
  const [before, last] = spans.slice(-2);
  if (2 * (last.to - last.from) >= before.to - before.from) return spans;
  return [...spans.slice(0, -2), { ...before, to: last.to, last: last.last }];
}

/** The columns of the charts, which are what a range is made of. */
export const COLUMNS = chartColumns();

/**
 * @param {Range} one
 * @param {Range} other
 * @returns {Range} Both, and all between them.
 */
export function spanning(one, other) {
  const [start, end] = one.first <= other.first ? [one, other] : [other, one];
  return { from: start.from, first: start.first, to: end.to, last: end.last };
}

/**
 * @param {number} from
 * @param {number} to
 * @returns {?Range} The columns whose middle is between the two.
 */
export function rangeBetween(from, to) {
  const inside = COLUMNS.filter((column) => {
    const middle = (column.from + column.to) / 2;
    return middle >= from && middle < to;
  });
  return inside.length ? spanning(inside[0], inside[inside.length - 1]) : null;
}

/** @param {Range} range */
export function isEverything({ first, last }) {
  return first === 0 && last === report.recording.span_ends_s.length - 1;
}

/** @param {?Range} range */
export function rangeInAddress(range) {
  if (!range || isEverything(range)) return { from: "", to: "" };
  return { from: String(Number(range.from.toFixed(2))), to: String(Number(range.to.toFixed(2))) };
}

/** Whether times are told by the clock. */
export function usesClock() {
  return report.recording.unix_ms !== null && ["local", "utc"].includes(address.clock);
}

/** @param {number} at Seconds since the recording began. */
export function timeInWords(at) {
  const { duration_s, unix_ms } = report.recording;
  if (!usesClock()) return `${fixed(at, duration_s < 1 ? 2 : 1)} s`;
  const ms = (unix_ms ?? 0) + 1000 * at;
  const offset = address.clock === "local" ? new Date(ms).getTimezoneOffset() : 0;
  const text = new Date(ms - 60_000 * offset).toISOString();
  return duration_s < DAY_S / 2 ? text.slice(11, 19) : text.slice(5, 16).replace("T", " ");
}

/** @param {Range} range */
export function rangeInWords({ from, to }) {
  return `${timeInWords(from)} to ${timeInWords(to)}`;
}
