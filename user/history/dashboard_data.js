"use strict";
// The dashboard's data, its metrics, and how their values are worded.
/* exported HistoryData */

/** @typedef {{date: number, report: string | null, ruby: string, revision: string, values: Record<string, unknown>}} HistoryEntry */
/** @typedef {{name: string, jit: string, title: string, entries: HistoryEntry[]}} HistorySeries */
/**
 * @typedef {object} HistoryMetric
 * @property {string} title
 * @property {string[]} keys The first that an entry has is used.
 * @property {(value: number) => string} word
 * @property {number} better 1 if more is, -1 if less is, and else 0.
 */

const HistoryData = (() => {
  /** @type {{columns: string[], series: {name: string, jit: string, rows: unknown[][]}[]}} */
  const raw = JSON.parse(document.getElementById("data")?.textContent ?? "");

  /** @param {number} digits */
  const fixed = (digits) => {
    const format = new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
    return (/** @type {number} */ value) => format.format(value);
  };
  const [whole, tenths, hundredths] = [0, 1, 2].map(fixed);
  /** @param {number} value Only all is 100%. */
  const percent = (value) => `${hundredths(value < 100 ? Math.min(value, 99.99) : value)}%`;
  /** @param {number} value */
  const bytes = (value) =>
    value < 2 ** 20 ? `${tenths(value / 1024)} KiB` : `${hundredths(value / 2 ** 20)} MiB`;

  /** @type {HistoryMetric[]} */
  const allMetrics = [
    { title: "CPU time", keys: ["whole_cpu_s"], word: (seconds) => `${hundredths(seconds)} s`, better: -1 },
    { title: "CPUs in use", keys: ["cpus"], word: hundredths, better: -1 },
    { title: "Ratio in JIT", keys: ["ratio_in_yjit", "ratio_in_zjit"], word: percent, better: 1 },
    { title: "Average length", keys: ["avg_len_in_yjit"], word: tenths, better: 1 },
    { title: "Inline size", keys: ["inline_code_size"], word: bytes, better: -1 },
    { title: "Outlined size", keys: ["outlined_code_size"], word: bytes, better: -1 },
    { title: "ZJIT code size", keys: ["code_region_bytes"], word: bytes, better: -1 },
    { title: "Compiled iseqs", keys: ["compiled_iseq_count"], word: whole, better: 0 },
    { title: "Compiled blocks", keys: ["compiled_block_count"], word: whole, better: 0 },
    { title: "Invalidated", keys: ["invalidation_ratio"], word: percent, better: -1 },
    { title: "Compile time", keys: ["compile_time_ms"], word: (ms) => `${tenths(ms)} ms`, better: -1 },
    { title: "Time in JIT code", keys: ["sampled_ratio_in_jit"], word: (share) => `${tenths(share)}%`, better: 1 },
    { title: "Side exits", keys: ["side_exits_total"], word: whole, better: -1 },
  ];
  const hasZjit = raw.series.some(({ jit }) => jit === "zjit");
  const metrics = allMetrics.filter(({ keys }) => hasZjit || keys[0] !== "code_region_bytes");

  /** @type {HistorySeries[]} */
  const series = raw.series.map(({ name, jit, rows }) => ({
    name,
    jit,
    title: jit === "yjit" ? name : `${name} (ZJIT)`,
    entries: rows.map(([date, kept, ...cells]) => {
      const values = Object.fromEntries(raw.columns.map((key, index) => [key, cells[index]]));
      const file = `${encodeURIComponent(name)}_${jit}.txt`;
      const month = Math.floor(Number(date) / 100);
      const path = kept === "gz" ? `archive/${month}/${file}.gz` : `${date}/${file}`;
      const ruby = typeof values.ruby === "string" ? values.ruby : "";
      const revision = typeof values.revision === "string" ? values.revision : "";
      const { cpu_s: cpu, duration_s: duration } = values;
      if (values.whole_run !== false) values.whole_cpu_s = cpu;
      else if (typeof cpu === "number" && Number(duration) > 0) values.cpus = cpu / Number(duration);
      return { date: Number(date), report: kept ? `exit-reports/${path}` : null, ruby, revision, values };
    }),
  }));

  /**
   * @param {HistoryEntry | undefined} entry
   * @param {HistoryMetric} metric
   * @returns {number | null}
   */
  function valueOf(entry, metric) {
    return metric.keys.map((key) => entry?.values[key]).find((value) => typeof value === "number") ?? null;
  }

  /**
   * @param {HistoryEntry | undefined} entry
   * @param {HistoryMetric} metric
   */
  function wordsOf(entry, metric) {
    const value = valueOf(entry, metric);
    const isEstimate = metric.keys[0] === "side_exits_total" && entry?.values.side_exits_source === "estimate";
    const interval = isEstimate && entry?.values.side_exits_interval;
    const range = Array.isArray(interval) ? ` (${interval.map(Number).map(metric.word).join(" to ")})` : "";
    return value === null ? "n/a" : `${isEstimate ? "about " : ""}${metric.word(value)}${range}`;
  }

  /** @param {number} date */
  const dayOf = (date) => String(date).replace(/(....)(..)(..)/, "$1-$2-$3");

  /** @param {HistoryEntry} entry Its day, and its revision if it has one. */
  const labelOf = (entry) => `${dayOf(entry.date)} ${entry.revision}`.trimEnd();

  return { metrics, series, valueOf, wordsOf, dayOf, labelOf };
})();
