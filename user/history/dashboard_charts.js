// One metric of one series over time, as an SVG.
/* global HistoryData */
/* exported HistoryCharts */

const HistoryCharts = (() => {
  const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 140, 62, 312, 16, 120];
  const MAX_DOTS = 60;
  const LABEL_WIDTH = 34;
  const DAY_MS = 86_400_000;

  /**
   * @param {Element} parent
   * @param {string} name
   * @param {Record<string, string | number>} attributes
   * @param {string} [text]
   */
  function add(parent, name, attributes, text = "") {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
    element.textContent = text;
    return parent.appendChild(element);
  }

  /**
   * Maps a range onto another. A single value goes in the middle.
   * @param {number} low @param {number} high @param {number} from @param {number} to
   * @returns {(value: number) => number}
   */
  const scale = (low, high, from, to) => (value) =>
    from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);

  /**
   * Where each entry lies along the axis. Those of one day share it out.
   * @param {HistoryEntry[]} entries
   * @returns {(entry: HistoryEntry) => number}
   */
  function timeAxis(entries) {
    /** @param {HistoryEntry} entry */
    const timeOf = (entry) => {
      const day = entries.filter(({ date }) => date === entry.date);
      return Date.parse(HistoryData.dayOf(entry.date)) + (DAY_MS * day.indexOf(entry)) / day.length;
    };
    const x = scale(timeOf(entries[0]), timeOf(entries[entries.length - 1]), LEFT + 4, RIGHT);
    return (entry) => x(timeOf(entry));
  }

  /** @param {Element} svg @param {HistoryEntry[]} entries @param {(entry: HistoryEntry) => number} x */
  function markVersions(svg, entries, x) {
    let ruby = "";
    let free = 0;
    for (const entry of entries.filter((each) => each.ruby)) {
      const at = x(entry);
      if (ruby && entry.ruby !== ruby) {
        const line = add(svg, "line", { class: "version", x1: at, x2: at, y1: TOP - 3, y2: BOTTOM });
        add(line, "title", {}, `Ruby ${ruby} to ${entry.ruby}`);
        const middle = Math.min(at, WIDTH - LABEL_WIDTH / 2);
        if (middle >= free) {
          add(svg, "text", { class: "version", x: middle, y: 10, "text-anchor": "middle" }, entry.ruby.slice(0, 8));
          free = middle + LABEL_WIDTH;
        }
      }
      ruby = entry.ruby;
    }
  }

  /**
   * An entry that lacks the metric leaves a gap in the line.
   * @param {Element} parent @param {HistoryEntry[]} entries @param {HistoryMetric} metric
   */
  function draw(parent, entries, metric) {
    const values = entries.map((entry) => HistoryData.valueOf(entry, metric));
    const known = values.filter((value) => value !== null);
    const label = `${metric.title} over time`;
    const svg = add(parent, "svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label });
    if (!known.length) {
      add(svg, "text", { x: WIDTH / 2, y: HEIGHT / 2, "text-anchor": "middle" }, "No entry has this metric.");
      return;
    }
    const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b)));
    const [first, last] = [entries[0], entries[entries.length - 1]];
    const x = timeAxis(entries);
    const y = scale(low, high, BOTTOM - 4, TOP + 4);
    for (const value of new Set([low, high])) {
      add(svg, "line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) });
      add(svg, "text", { x: LEFT - 4, y: y(value) + 3, "text-anchor": "end" }, metric.word(value));
    }
    add(svg, "text", { x: LEFT, y: HEIGHT - 6 }, HistoryData.dayOf(first.date));
    add(svg, "text", { x: RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, HistoryData.dayOf(last.date));
    markVersions(svg, entries, x);
    const line = add(svg, "path", { class: "series" });
    let steps = "";
    values.forEach((value, index) => {
      if (value === null) return;
      const entry = entries[index];
      const joins = index > 0 && values[index - 1] !== null;
      const [cx, cy] = [x(entry).toFixed(1), y(value).toFixed(1)];
      const dot = add(svg, "circle", { cx, cy, r: 2.5, opacity: entries.length > MAX_DOTS && joins ? 0 : 1 });
      add(dot, "title", {}, `${HistoryData.labelOf(entry)}: ${HistoryData.wordsOf(entry, metric)}`);
      steps += `${joins ? "L" : "M"}${cx} ${cy}`;
    });
    line.setAttribute("d", steps);
  }

  return { draw };
})();
