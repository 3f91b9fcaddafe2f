// The dashboard's three views. The address says which is shown, so each can be linked to.
/* global HistoryCharts, HistoryData */

/** @typedef {{key: string | number | null, content: (Node | string)[], className?: string}} HistoryCell */

const { metrics: METRICS, series: SERIES, valueOf: metricOf, wordsOf, dayOf, labelOf } = HistoryData;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * A table that sorts by the heading that is clicked. What is n/a comes last either way.
 * @param {string[]} headings
 * @param {HistoryCell[][]} rows
 */
function sortableTable(headings, rows) {
  const lines = rows.map((cells) => ({
    cells,
    element: make("tr", {}, ...cells.map((cell) => make("td", { className: cell.className ?? "" }, ...cell.content))),
  }));
  const body = make("tbody", {}, ...lines.map((line) => line.element));
  const heads = headings.map((heading, column) => {
    const isText = rows[0]?.[column].className === "text";
    const head = make("th", { scope: "col", className: isText ? "text" : "" }, make("button", {}, heading));
    head.addEventListener("click", () => {
      const sign = head.ariaSort ? (head.ariaSort === "ascending" ? -1 : 1) : isText ? 1 : -1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      lines.sort((one, other) => {
        const [a, b] = [one.cells[column].key, other.cells[column].key];
        if (a === null || b === null) return Number(a === null) - Number(b === null);
        return sign * (isText ? String(a).localeCompare(String(b), "en", { numeric: true }) : Number(a) - Number(b));
      });
      body.append(...lines.map((line) => line.element));
    });
    return head;
  });
  return make("div", { className: "scroll" }, make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body));
}

/** @param {HistorySeries} series @returns {HistoryCell} */
function nameCell(series) {
  const href = `#${new URLSearchParams({ name: series.name, jit: series.jit })}`;
  return { key: series.title, content: [make("a", { href }, series.title)], className: "text" };
}

const ENTRY_HEADINGS = ["Date", "Ruby", "Exit report", ...METRICS.map((metric) => metric.title)];

/** @param {HistoryEntry | undefined} entry @returns {HistoryCell[]} */
function entryCells(entry) {
  const href = entry?.report;
  const day = entry ? labelOf(entry) + (entry.values.complete === false ? " (incomplete)" : "") : "n/a";
  const report = href ? make("a", { href }, href.endsWith(".gz") ? "archive" : "report") : "n/a";
  return [
    { key: entry ? day : null, content: [day], className: "text" },
    { key: entry?.ruby || null, content: [entry?.ruby || "n/a"], className: "text" },
    { key: href ?? null, content: [report], className: "text" },
    ...METRICS.map((metric) => {
      const key = metricOf(entry, metric);
      return { key, content: [wordsOf(entry, metric)], className: key === null ? "quiet" : "" };
    }),
  ];
}

function latestView() {
  const rows = SERIES.map((series) => [nameCell(series), ...entryCells(series.entries.at(-1))]);
  const table = sortableTable(["Name", ...ENTRY_HEADINGS], rows);
  const filter = make("input", { type: "search", placeholder: "Filter by name", ariaLabel: "Filter by name" });
  filter.addEventListener("input", () => {
    for (const row of table.querySelectorAll("tbody tr")) {
      const name = row.firstChild?.textContent ?? "";
      row.toggleAttribute("hidden", !name.toLowerCase().includes(filter.value.trim().toLowerCase()));
    }
  });
  const note = "CPU time is of a whole run, and CPUs in use of a part of one. Ratio in JIT and average length need --yjit-stats. Time in JIT code is sampled.";
  return [make("h2", {}, "Latest entries"), make("p", {}, note), make("p", {}, filter), table];
}

/** @param {HistorySeries} series */
function seriesView(series) {
  const { entries } = series;
  const charts = METRICS.filter((metric) => entries.some((entry) => metricOf(entry, metric) !== null)).map((metric) => {
    const latest = make("span", {}, wordsOf(entries.at(-1), metric));
    const figure = make("figure", {}, make("figcaption", {}, make("h3", {}, metric.title), latest));
    HistoryCharts.draw(figure, entries, metric);
    return figure;
  });
  const href = `json/${series.jit}-stats/${encodeURIComponent(series.name)}.json`;
  const count = `${entries.length} ${entries.length === 1 ? "entry" : "entries"}`;
  return [
    make("h2", {}, series.title),
    make("p", {}, `${count}, also as `, make("a", { href }, "JSON"), ". A dashed line marks a change of Ruby."),
    make("div", { className: "charts" }, ...charts),
    sortableTable(ENTRY_HEADINGS, entries.map(entryCells).reverse()),
  ];
}

/**
 * @param {HistoryEntry | undefined} before @param {HistoryEntry | undefined} after
 * @param {HistoryMetric} metric
 * @returns {HistoryCell}
 */
function changeCell(before, after, metric) {
  const [from, to] = [metricOf(before, metric), metricOf(after, metric)];
  const content = [make("span", { className: "quiet" }, wordsOf(before, metric)), make("br", {}), wordsOf(after, metric)];
  if (from === null || to === null) return { key: null, content };
  const inPoints = metric.word(1).endsWith("%");
  const change = inPoints ? to - from : from === to ? 0 : (100 * (to - from)) / from;
  const amount = `${change > 0 ? "+" : ""}${change.toFixed(inPoints ? 2 : 1)}${inPoints ? " pt" : "%"}`;
  const className = Math.abs(change) < 1 || !metric.better ? "quiet" : change * metric.better > 0 ? "good" : "bad";
  const note = make("small", { className }, Number.isFinite(change) ? amount : "from 0");
  return { key: change, content: [...content, note] };
}

/** @param {URLSearchParams} address */
function compareView(address) {
  const all = SERIES.flatMap((series) => series.entries);
  const dates = [...new Set(all.sort((a, b) => a.date - b.date).map(labelOf))].reverse();
  const rubies = [...new Set(all.filter((entry) => entry.ruby).map((entry) => `Ruby ${entry.ruby}`))];
  rubies.sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  const sides = [address.get("a") ?? dates[1] ?? dates[0] ?? "", address.get("b") ?? dates[0] ?? ""];
  const pickers = ["a", "b"].map((side, index) => {
    const groups = Object.entries({ "Ruby versions": rubies, Dates: dates }).map(([label, choices]) =>
      make("optgroup", { label }, ...choices.map((value) => make("option", { value }, value))),
    );
    const select = make("select", { id: side }, ...groups);
    select.value = sides[index];
    select.addEventListener("change", () => {
      location.hash = String(new URLSearchParams({ view: "compare", a: sides[0], b: sides[1], [side]: select.value }));
    });
    return make("label", {}, index ? "To " : "From ", select);
  });
  const rows = SERIES.flatMap((series) => {
    const [before, after] = sides.map((side) =>
      series.entries.filter((entry) => [labelOf(entry), `Ruby ${entry.ruby}`].includes(side)).at(-1) ??
      series.entries.filter((entry) => side === dayOf(entry.date)).at(-1),
    );
    return before || after ? [[nameCell(series), ...METRICS.map((metric) => changeCell(before, after, metric))]] : [];
  });
  return [
    make("h2", {}, "Compare"),
    make("p", {}, "Each cell has the first value, the second, and the change. A Ruby version stands for a name's newest entry on it."),
    make("p", {}, ...pickers),
    sortableTable(["Name", ...METRICS.map((metric) => metric.title)], rows),
  ];
}

function showView() {
  const address = new URLSearchParams(location.hash.slice(1));
  const series = SERIES.find(({ name, jit }) => name === address.get("name") && jit === address.get("jit"));
  const focused = document.activeElement?.id;
  const parts = series ? seriesView(series) : address.get("view") === "compare" ? compareView(address) : latestView();
  document.getElementById("view")?.replaceChildren(...parts);
  if (focused) document.getElementById(focused)?.focus();
}

window.addEventListener("hashchange", showView);
showView();
