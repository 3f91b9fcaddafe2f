// A chart of columns over the length of the recording, for each measure that has one.
import { element } from "../../web/dom.js";
import { counted, fixed, seconds, sum, whole } from "../../web/words.js";
import { report } from "../model/data.js";
import { div, remark } from "./cards.js";
import { pieces, splitInWords } from "./shares.js";
/** @import { Measure, Scope } from "../model/data.js" */

/** @typedef {{from: number, to: number, counts: number[]}} Span */

/**
 * The last span ends wherever the recording did. A short one joins the one before.
 * @param {Scope} scope
 * @returns {Span[]}
 */
function spansOf(scope) {
  const ends = report.recording.span_ends_s;
  const spans = scope.timeline.map((counts, i) => ({
    from: ends[i - 1] ?? 0,
    to: ends[i],
    counts,
  }));
  if (spans.length < 2) return spans;
  const [before, last] = spans.slice(-2);
  if (2 * (last.to - last.from) >= before.to - before.from) return spans;
  const counts = before.counts.map((count, i) => count + last.counts[i]);
  return [...spans.slice(0, -2), { from: before.from, to: last.to, counts }];
}

/** @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {Span[]} spans
 * @param {Measure} measure
 */
function columnChart(spans, { parts, unit, perSecond, chart }) {
  if (!chart) return null;
  const shares = parts.map(({ share }) => share);
  const amounts = spans.map(({ counts }) =>
    counts.map((count, share) => (shares.includes(share) ? count : 0)),
  );
  const levels = spans.map(
    ({ from, to }, i) => sum(amounts[i]) / (perSecond || 1) / (to - from || Infinity),
  );
  const top = roundUp(Math.max(...levels) || 1);
  const columns = spans.map(({ from, to }, i) => {
    const total = counted(sum(amounts[i]), ...unit) + chart.qualifier;
    const split = shares.length > 1 ? `. ${splitInWords(amounts[i])}` : "";
    const title = `${seconds(from)} to ${seconds(to)}: ${total}${split}`;
    const stack = div("stack", ...pieces(amounts[i]));
    const column = element("div", { role: "img", title, "aria-label": title }, stack);
    stack.style.height = `${(100 * levels[i]) / top}%`;
    column.style.flexGrow = String((100 * (to - from)) / report.recording.duration_s);
    return column;
  });
  const height = top < 10 ? Number(top.toPrecision(2)) : whole(top);
  return div(
    shares.length > 1 ? "chart" : "chart low",
    div("top", `${height} ${chart.axis[top === 1 ? 0 : 1]}${chart.qualifier}`),
    div(spans.length > 90 ? "columns dense" : "columns", ...columns),
  );
}

/** @param {Scope} scope */
export function timeline(scope) {
  const duration = report.recording.duration_s;
  if (duration <= 0) return remark("Time is n/a: the recording has no clock.");
  const spans = spansOf(scope);
  const charts = scope.measures.map((measure) => columnChart(spans, measure));
  const ticks = [0, 1, 2, 3, 4].map((i) =>
    element("span", {}, `${fixed((duration * i) / 4, duration < 1 ? 2 : 1)} s`),
  );
  return div("timeline", ...charts, div("ticks", ...ticks));
}
