// What time is split into, in the order of call_tree.h, and the bars that show a split.
import { div, element } from "../../web/dom.js";
import { percent, sum } from "../../web/words.js";

/** `key` names a colour in the style sheet. */
export const SHARES = [
  { key: "jit", name: "JIT code" },
  { key: "interpreter", name: "Interpreter" },
  { key: "native", name: "Native" },
  { key: "gc", name: "GC" },
  { key: "compile", name: "JIT compile" },
  { key: "kernel", name: "Kernel" },
  { key: "waiting", name: "Waiting" },
  { key: "exits", name: "Side exits" },
];
export const [JIT, INTERPRETER, NATIVE, GC] = [0, 1, 2, 3];
export const PLACE_COUNT = 6;
export const [WAITING, EXITS, ESTIMATED_EXITS] = [6, 7, 8];

/** @param {import("../model/data.js").Process[]} processes */
export function placesOf(processes) {
  return Array.from({ length: PLACE_COUNT }, (_, place) =>
    sum(processes.map((process) => process.samples[place])),
  );
}

/** @param {number[]} amounts By share. */
export function splitInWords(amounts) {
  const all = sum(amounts);
  const parts = amounts.map(
    (amount, i) => amount > 0 && `${SHARES[i].name} ${percent(amount, all)}`,
  );
  return parts.filter(Boolean).join(", ");
}

/**
 * @param {number[]} amounts By share.
 * @returns {HTMLElement[]} Pieces that divide a flex box between them.
 */
export function pieces(amounts) {
  const all = sum(amounts);
  return amounts.flatMap((amount, share) => {
    if (amount <= 0) return [];
    const piece = element("i", { class: SHARES[share].key });
    piece.style.flexGrow = String((100 * amount) / all);
    return [piece];
  });
}

/**
 * @param {number[]} amounts By share.
 * @param {number} [full] The amount that fills the bar.
 */
export function splitBar(amounts, full = sum(amounts)) {
  const label = splitInWords(amounts) || "No samples";
  const fill = div("fill", ...pieces(amounts));
  fill.style.width = `${full > 0 ? (100 * sum(amounts)) / full : 0}%`;
  return element("div", { class: "bar", role: "img", title: label, "aria-label": label }, fill);
}

/**
 * @param {number} amount
 * @param {number} full
 * @param {string} [colour]
 */
export function plainBar(amount, full, colour = "plain") {
  const fill = div(`fill ${colour}`);
  fill.style.width = `${full > 0 ? (100 * amount) / full : 0}%`;
  return div("bar", fill);
}

/**
 * Whether the GC's share of these processes is not known.
 * @param {{hides_gc: boolean}[]} processes
 */
export function hidesGc(processes) {
  return processes.some((process) => process.hides_gc);
}

/**
 * @param {number[]} amounts By share.
 * @param {import("../model/data.js").Process[]} processes Whose they are.
 */
export function legend(amounts, processes) {
  const all = sum(amounts);
  const entries = amounts.map((amount, share) => {
    const { key, name } = SHARES[share];
    const isKnown = share !== GC || !hidesGc(processes);
    const figure = element("strong", {}, isKnown ? percent(amount, all) : "n/a");
    return element("li", {}, element("i", { class: key }), `${name} `, figure);
  });
  return element("ul", { class: "legend" }, ...entries);
}
