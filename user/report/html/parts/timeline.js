// Charts of columns over the length of the recording, on which a range of time is picked.
import { element } from "../../web/dom.js";
import { counted, sum, whole } from "../../web/words.js";
import { go } from "../model/address.js";
import { report } from "../model/data.js";
import { COLUMNS, rangeInAddress, rangeInWords, spanning, timeInWords } from "../model/spans.js";
import { div, remark } from "./cards.js";
import { pieces, splitInWords } from "./shares.js";
/** @import { Child } from "../../web/dom.js" */
/** @import { Measure } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */
/** @import { Range } from "../model/spans.js" */

const HOW_TO_PICK =
  "Time range. Drag to pick one. Arrow keys move it, or with Shift resize it. Escape ends it.";

/** @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {Selection} selection
 * @param {Measure} measure
 */
function columnChart(selection, measure) {
  const { parts, unit, perSecond, chart } = measure;
  if (!chart) return null;
  const spans = selection.overTime(measure);
  const amounts = COLUMNS.map(({ first, last }) =>
    report.shares.map((_, share) => sum(spans.slice(first, last + 1).map((span) => span[share]))),
  );
  const levels = COLUMNS.map(
    ({ from, to }, i) => sum(amounts[i]) / (perSecond || 1) / (to - from || Infinity),
  );
  const top = roundUp(Math.max(...levels) || 1);
  const columns = COLUMNS.map((range, i) => {
    const total = counted(sum(amounts[i]), ...unit) + chart.qualifier;
    const split = parts.length > 1 ? `. ${splitInWords(amounts[i])}` : "";
    const title = `${rangeInWords(range)}: ${total}${split}`;
    const stack = div("stack", ...pieces(amounts[i]));
    const column = element("div", { role: "img", title, "aria-label": title }, stack);
    stack.style.height = `${(100 * levels[i]) / top}%`;
    column.style.flexGrow = String((100 * (range.to - range.from)) / report.recording.duration_s);
    return column;
  });
  const height = top < 10 ? Number(top.toPrecision(2)) : whole(top);
  return div(
    parts.length > 1 ? "chart" : "chart low",
    div("top", `${height} ${chart.axis[height === 1 ? 0 : 1]}${chart.qualifier}`),
    div(COLUMNS.length > 90 ? "columns dense" : "columns", ...columns),
  );
}

/**
 * @param {?Range} range
 * @param {number} step -1 or 1.
 * @param {boolean} resizes Only its end moves.
 */
function moved(range, step, resizes) {
  if (!range) return COLUMNS[step > 0 ? 0 : COLUMNS.length - 1];
  const first = COLUMNS.findIndex((column) => column.first === range.first) + (resizes ? 0 : step);
  const last = COLUMNS.findIndex((column) => column.last === range.last) + step;
  const fits = first >= 0 && first <= last && last < COLUMNS.length;
  return fits ? spanning(COLUMNS[first], COLUMNS[last]) : range;
}

/**
 * Charts that are veiled outside the range, and on which another is picked.
 * @param {string} id
 * @param {?Range} range
 * @param {Child[]} charts
 */
function picker(id, range, ...charts) {
  const duration = report.recording.duration_s;
  const [before, after] = [div("veil before"), div("veil after")];
  const attributes = { id, class: "picker", tabindex: 0, role: "group", "aria-label": HOW_TO_PICK };
  const area = element("div", attributes, ...charts, before, after);
  /** @type {?Range} The column that a drag began in. */
  let anchor = null;

  const show = (/** @type {?Range} */ shown) => {
    before.hidden = after.hidden = !shown;
    before.style.width = `${(100 * (shown?.from ?? 0)) / duration}%`;
    after.style.width = `${100 - (100 * (shown?.to ?? 0)) / duration}%`;
  };
  const columnAt = (/** @type {PointerEvent} */ { clientX }) => {
    const { left, width } = area.getBoundingClientRect();
    const at = (duration * (clientX - left)) / width;
    return COLUMNS.find(({ to }) => at < to) ?? COLUMNS[COLUMNS.length - 1];
  };
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    area.setPointerCapture(event.pointerId);
    show((anchor = columnAt(event)));
  });
  area.addEventListener(
    "pointermove",
    (event) => anchor && show(spanning(anchor, columnAt(event))),
  );
  area.addEventListener("pointerup", (event) => {
    if (anchor) go(rangeInAddress(spanning(anchor, columnAt(event))));
  });
  area.addEventListener("pointercancel", () => {
    anchor = null;
    show(range);
  });
  area.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Escape: 0 }[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(rangeInAddress(step ? moved(range, step, event.shiftKey) : null));
  });
  show(range);
  return area;
}

/** @param {number} count */
export function ticks(count) {
  const times = Array.from({ length: count }, (_, i) => i / (count - 1));
  const words = times.map((part) => timeInWords(part * report.recording.duration_s));
  return div("ticks", ...words.map((text) => element("span", {}, text)));
}

/** @param {Selection} selection */
export function timeline(selection) {
  if (report.recording.duration_s <= 0) return remark("Time is n/a: the recording has no clock.");
  const charts = selection.measures.map((measure) => columnChart(selection, measure));
  return div("timeline", picker("chart", selection.range, ...charts), ticks(5));
}

/**
 * The chart of CPU time alone, small enough to be above every view.
 * @param {Selection} selection
 */
export function timeStrip(selection) {
  const chart = columnChart(selection, selection.cpu);
  return div("timeline strip", picker("strip", selection.range, chart), ticks(3));
}
