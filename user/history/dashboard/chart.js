// One metric of one series over time, as an SVG.
import { svgElement } from "../../report/web/dom.js";
import { FORMATS, valueOf, wordsOf } from "./data.js";
/** @import { Entry, Metric } from "./data.js" */

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 140, 62, 312, 16, 120];
const MAX_DOTS = 60;
const LABEL_WIDTH = 34;
const DAY_MS = 86_400_000;

/**
 * Maps a range onto another. A single value goes in the middle.
 * @param {number} low @param {number} high @param {number} from @param {number} to
 * @returns {(value: number) => number}
 */
const scale = (low, high, from, to) => (value) =>
  from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);

/**
 * Where each entry lies along the axis. Those of one day share it out.
 * @param {Entry[]} entries
 * @returns {(entry: Entry) => number}
 */
function timeAxis(entries) {
  /** @param {Entry} entry */
  const timeOf = (entry) => {
    const sameDay = entries.filter(({ day }) => day === entry.day);
    return Date.parse(entry.day) + (DAY_MS * sameDay.indexOf(entry)) / sameDay.length;
  };
  const x = scale(timeOf(entries[0]), timeOf(entries[entries.length - 1]), LEFT + 4, RIGHT);
  return (entry) => x(timeOf(entry));
}

/** @param {Element} svg @param {Entry[]} entries @param {(entry: Entry) => number} x */
function markVersions(svg, entries, x) {
  let ruby = "";
  let free = 0;
  for (const entry of entries.filter((each) => each.ruby)) {
    const at = x(entry);
    if (ruby && entry.ruby !== ruby) {
      const line = { class: "version", x1: at, x2: at, y1: TOP - 3, y2: BOTTOM };
      const title = svgElement("title", {}, `Ruby ${ruby} to ${entry.ruby}`);
      svg.append(svgElement("line", line, title));
      const middle = Math.min(at, WIDTH - LABEL_WIDTH / 2);
      if (middle >= free) {
        const label = { class: "version", x: middle, y: 10, "text-anchor": "middle" };
        svg.append(svgElement("text", label, entry.ruby.slice(0, 8)));
        free = middle + LABEL_WIDTH;
      }
    }
    ruby = entry.ruby;
  }
}

/**
 * An entry that lacks the metric leaves a gap in the line. At least one must have it.
 * @param {Entry[]} entries @param {Metric} metric
 */
export function chart(entries, metric) {
  const values = entries.map((entry) => valueOf(entry, metric));
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
  const x = timeAxis(entries);
  const y = scale(low, high, BOTTOM - 4, TOP + 4);
  const described = { role: "img", "aria-label": `${metric.title} over time` };
  const svg = svgElement("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, ...described });
  for (const value of new Set([low, high])) {
    const words = FORMATS[metric.format](value);
    svg.append(
      svgElement("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
      svgElement("text", { x: LEFT - 4, y: y(value) + 3, "text-anchor": "end" }, words),
    );
  }
  svg.append(
    svgElement("text", { x: LEFT, y: HEIGHT - 6 }, entries[0].day),
    svgElement("text", { x: RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, entries.at(-1)?.day),
  );
  markVersions(svg, entries, x);
  const line = svg.appendChild(svgElement("path", { class: "series" }));
  let steps = "";
  values.forEach((value, index) => {
    if (value === null) return;
    const entry = entries[index];
    const joins = index > 0 && values[index - 1] !== null;
    const [cx, cy] = [x(entry).toFixed(1), y(value).toFixed(1)];
    const opacity = entries.length > MAX_DOTS && joins ? 0 : 1;
    const title = svgElement("title", {}, `${entry.label}: ${wordsOf(entry, metric)}`);
    svg.append(svgElement("circle", { cx, cy, r: 2.5, opacity }, title));
    steps += `${joins ? "L" : "M"}${cx} ${cy}`;
  });
  line.setAttribute("d", steps);
  return svg;
}
