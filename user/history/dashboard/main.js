// The dashboard's three views. The address says which is shown, so each can be linked to.
import { byId, element } from "../../report/web/dom.js";
import { plainOrder } from "../../report/web/sorting.js";
import { counted } from "../../report/web/words.js";
import { chart } from "./chart.js";
import { allSeries, leastChange, metrics, valueOf, wordsOf } from "./data.js";
import { currentPlace, followAddress, remember } from "./place.js";
import { fitTables, naturalOrder, sortableTable } from "./table.js";
/** @import { Child } from "../../report/web/dom.js" */
/** @import { Entry, Metric, Series } from "./data.js" */
/** @import { Cell } from "./table.js" */

const METRIC_HEADINGS = metrics.map((metric) => metric.title);
const ENTRY_HEADINGS = ["Date", "Ruby", "Exit report", ...METRIC_HEADINGS];

/** @param {Child[]} children */
const paragraph = (...children) => element("p", {}, ...children);

/**
 * A cell's text, which may break only before an interval or after a date.
 * @param {string} text
 * @returns {Child[]}
 */
function unbroken(text) {
  const [, first, rest] = /^(\d{4}-\d\d-\d\d|.*?(?= \(|$))(.*)$/s.exec(text) ?? [];
  return [element("span", {}, first), rest];
}

/** @param {Series} series @returns {Cell} */
function nameCell({ name, jit, title }) {
  const href = `#${new URLSearchParams({ name, jit })}`;
  return { key: title, content: [element("a", { href }, title)], kind: "text" };
}

/** @param {Entry | undefined} entry @returns {Cell[]} */
function entryCells(entry) {
  const href = entry?.report ?? null;
  const day = entry ? entry.label + (entry.complete ? "" : " (incomplete)") : null;
  const link = href && element("a", { href }, href.endsWith(".gz") ? "archive" : "report");
  return [
    { key: day, content: unbroken(day ?? "n/a"), kind: "text" },
    { key: entry?.ruby || null, content: [entry?.ruby || "n/a"], kind: "text" },
    { key: href, content: [link ?? "n/a"], kind: "text" },
    ...metrics.map((metric) => valueCell(entry, metric)),
  ];
}

/** @param {Entry | undefined} entry @param {Metric} metric @returns {Cell} */
function valueCell(entry, metric) {
  const key = valueOf(entry, metric);
  const content = unbroken(wordsOf(entry, metric));
  return { key, content, kind: key === null ? "quiet" : undefined };
}

function latestView() {
  const rows = allSeries.map((series) => [nameCell(series), ...entryCells(series.entries.at(-1))]);
  const table = sortableTable(["Name", ...ENTRY_HEADINGS], rows);
  const label = "Filter by name";
  const filter = element("input", { type: "search", placeholder: label, "aria-label": label });
  const applyFilter = () => {
    const query = filter.value.trim().toLowerCase();
    for (const row of table.querySelectorAll("tbody tr")) {
      row.toggleAttribute("hidden", !row.children[0].textContent.toLowerCase().includes(query));
    }
  };
  filter.value = currentPlace().filter ?? "";
  applyFilter();
  filter.addEventListener("input", () => {
    applyFilter();
    fitTables();
    remember({ filter: filter.value });
  });
  const note =
    "CPU time is of a whole run, and CPUs in use of a part of one. Ratio in JIT and average " +
    "length need --yjit-stats. Time in JIT code is sampled.";
  return [element("h2", {}, "Latest entries"), paragraph(note), paragraph(filter), table];
}

/** @param {Series} series */
function seriesView({ title, json, entries }) {
  const known = metrics.filter((metric) => entries.some((each) => valueOf(each, metric) !== null));
  const charts = known.map((metric) => {
    const latest = element("span", {}, wordsOf(entries.at(-1), metric));
    const caption = element("figcaption", {}, element("h3", {}, metric.title), latest);
    return element("figure", {}, caption, chart(entries, metric));
  });
  const count = counted(entries.length, "entry", "entries");
  const link = element("a", { href: json }, "JSON");
  return [
    element("h2", {}, title),
    paragraph(`${count}, also as `, link, ". A dashed line marks a change of Ruby."),
    element("div", { class: "charts" }, ...charts),
    sortableTable(ENTRY_HEADINGS, entries.map(entryCells).reverse()),
  ];
}

/**
 * @param {Entry | undefined} before @param {Entry | undefined} after @param {Metric} metric
 * @returns {Cell}
 */
function changeCell(before, after, metric) {
  const { inPoints, better } = metric;
  const [from, to] = [valueOf(before, metric), valueOf(after, metric)];
  const first = element("div", { class: "quiet" }, ...unbroken(wordsOf(before, metric)));
  const content = [first, ...unbroken(wordsOf(after, metric))];
  if (from === null || to === null) return { key: null, content };
  const change = inPoints || from === to ? to - from : (100 * (to - from)) / from;
  const amount = inPoints ? `${change.toFixed(2)} pt` : `${change.toFixed(1)}%`;
  const words = Number.isFinite(change) ? (change > 0 ? "+" : "") + amount : "from 0";
  const matters = better && Math.abs(change) >= leastChange;
  const tone = matters ? (change * better > 0 ? "good" : "bad") : "quiet";
  return { key: change, content: [...content, element("small", { class: tone }, words)] };
}

/** @param {string} label @param {string[]} choices */
const optionGroup = (label, choices) =>
  element("optgroup", { label }, ...choices.map((value) => element("option", { value }, value)));

/** @param {URLSearchParams} address */
function compareView(address) {
  const all = allSeries.flatMap(({ entries }) => entries).sort((a, b) => plainOrder(a.day, b.day));
  const dates = [...new Set(all.map(({ label }) => label))].reverse();
  const rubies = [...new Set(all.filter(({ ruby }) => ruby).map(({ ruby }) => `Ruby ${ruby}`))];
  rubies.sort((a, b) => naturalOrder(b, a));
  const sides = {
    a: address.get("a") ?? dates[1] ?? dates[0] ?? "",
    b: address.get("b") ?? dates[0] ?? "",
  };
  const pickers = Object.entries(sides).map(([id, chosen], index) => {
    const groups = [optionGroup("Ruby versions", rubies), optionGroup("Dates", dates)];
    const select = element("select", { id }, ...groups);
    select.value = chosen;
    select.addEventListener("change", () => {
      goInPlace(`#${new URLSearchParams({ view: "compare", ...sides, [id]: select.value })}`);
    });
    return element("label", {}, index ? "To " : "From ", select);
  });
  const rows = allSeries.flatMap((series) => {
    const [before, after] = Object.values(sides).map(
      (side) =>
        series.entries.findLast(({ label, ruby }) => side === label || side === `Ruby ${ruby}`) ??
        series.entries.findLast(({ day }) => side === day),
    );
    const changes = metrics.map((metric) => changeCell(before, after, metric));
    return before || after ? [[nameCell(series), ...changes]] : [];
  });
  const note =
    "Each cell has the first value, the second, and the change. A Ruby version stands for a " +
    "name's newest entry on it.";
  return [
    element("h2", {}, "Compare"),
    paragraph(note),
    paragraph(...pickers),
    sortableTable(["Name", ...METRIC_HEADINGS], rows),
  ];
}

function showView() {
  const address = new URLSearchParams(location.hash.slice(1));
  const [name, jit] = [address.get("name"), address.get("jit")];
  const series = allSeries.find((each) => each.name === name && each.jit === jit);
  const focused = document.activeElement?.id;
  const otherView = address.get("view") === "compare" ? compareView : latestView;
  byId("view").replaceChildren(...(series ? seriesView(series) : otherView(address)));
  fitTables();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

const goInPlace = followAddress(showView);
addEventListener("resize", fitTables);
