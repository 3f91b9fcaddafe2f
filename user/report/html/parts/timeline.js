// CPU time and side exits over the length of the recording, as columns.
import { report } from "../model/data.js";
import { div, element, remark } from "../../web/dom.js";
import { EXITS, pieces, PLACE_COUNT, splitInWords } from "./shares.js";
import { counted, fixed, seconds, sum, whole } from "../../web/words.js";

/** @typedef {{from: number, to: number, counts: number[]}} Span */

/**
 * The last span ends wherever the recording did. A short one joins the one before.
 * @param {import("../model/data.js").Scope} scope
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
 * @param {(span: Span) => number[]} amounts By share.
 * @param {number} perSecond The amount that makes one on the axis.
 * @param {(top: number) => string} axis
 * @param {(span: Span) => string} describe
 */
function columnChart(spans, amounts, perSecond, axis, describe) {
  const levels = spans.map(
    (span) => sum(amounts(span)) / perSecond / (span.to - span.from || Infinity),
  );
  const top = roundUp(Math.max(...levels) || 1);
  const columns = spans.map((span, i) => {
    const title = `${seconds(span.from)} to ${seconds(span.to)}: ${describe(span)}`;
    const stack = div("stack", ...pieces(amounts(span)));
    const column = element("div", { role: "img", title, "aria-label": title }, stack);
    stack.style.height = `${(100 * levels[i]) / top}%`;
    column.style.flexGrow = String((100 * (span.to - span.from)) / report.recording.duration_s);
    return column;
  });
  return div(
    "chart",
    div("top", axis(top)),
    div(spans.length > 90 ? "columns dense" : "columns", ...columns),
  );
}

/** @param {import("../model/data.js").Scope} scope */
export function timeline(scope) {
  const { rate_hz: rate, duration_s: duration } = report.recording;
  if (duration <= 0) return remark("Time is n/a: the recording has no clock.");
  const spans = spansOf(scope);
  const places = (/** @type {Span} */ span) => span.counts.slice(0, PLACE_COUNT);
  const cpu = columnChart(
    spans,
    places,
    rate ?? 1,
    (top) =>
      `${Number(top.toPrecision(2))} ${rate ? `CPU core${top === 1 ? "" : "s"}` : "samples a second"}`,
    (span) => [counted(sum(places(span)), "sample"), splitInWords(places(span))].join(". "),
  );
  const seen = scope.exits.trust === "exact" ? "" : " seen by the probes";
  const exits = columnChart(
    spans,
    (span) => [...new Array(EXITS).fill(0), span.counts[PLACE_COUNT]],
    1,
    (top) => `${top < 10 ? Number(top.toPrecision(2)) : whole(top)} side exits a second${seen}`,
    (span) => counted(span.counts[PLACE_COUNT], "side exit") + seen,
  );
  exits.classList.add("low");
  const ticks = [0, 1, 2, 3, 4].map((i) =>
    element("span", {}, `${fixed((duration * i) / 4, duration < 1 ? 2 : 1)} s`),
  );
  return div("timeline", cpu, scope.exits.kinds[0] > 0 && exits, div("ticks", ...ticks));
}
