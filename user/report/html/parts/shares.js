// The bars and legends that show how time is split into shares.
import { element } from "../../web/dom.js";
import { percent, sum } from "../../web/words.js";
import { processesOf, report } from "../model/data.js";
import { div } from "./cards.js";
/** @import { Measure, Scope } from "../model/data.js" */

/** @param {Scope} scope The shares that some of its processes count under another. */
export function unknownShares(scope) {
  return processesOf(scope).flatMap((process) => process.unknownShares);
}

/** @typedef {{key: string, name: string}[]} Kinds What amounts are by, if not by share. */

/**
 * @param {number[]} amounts
 * @param {Kinds} kinds
 */
export function splitInWords(amounts, kinds = report.shares) {
  const all = sum(amounts);
  const parts = amounts.map(
    (amount, i) => amount > 0 && `${kinds[i].name} ${percent(amount, all)}`,
  );
  return parts.filter(Boolean).join(", ");
}

/**
 * @param {number[]} amounts
 * @param {Kinds} kinds
 * @returns {HTMLElement[]} Pieces that divide a flex box between them.
 */
export function pieces(amounts, kinds = report.shares) {
  const all = sum(amounts);
  return amounts.flatMap((amount, share) => {
    if (amount <= 0) return [];
    const piece = element("i", { class: kinds[share].key });
    piece.style.flexGrow = String((100 * amount) / all);
    return [piece];
  });
}

/**
 * @param {number[]} amounts
 * @param {number} full The amount that fills the bar.
 * @param {Kinds} kinds
 */
export function splitBar(amounts, full = sum(amounts), kinds = report.shares) {
  const label = splitInWords(amounts, kinds) || "No samples";
  const fill = div("fill", ...pieces(amounts, kinds));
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
 * @param {number[]} amounts By share.
 * @param {Scope} scope Whose they are.
 * @param {Measure} measure
 */
export function legend(amounts, scope, { parts }) {
  const unknown = unknownShares(scope);
  const entries = parts.map(({ share }) => {
    const { key, name } = report.shares[share];
    const text = unknown.includes(share) ? "n/a" : percent(amounts[share], sum(amounts));
    return legendEntry(key, name, text);
  });
  return element("ul", { class: "legend" }, ...entries);
}

/**
 * Of the kinds that have any amount.
 * @param {number[]} amounts
 * @param {Kinds} kinds
 * @param {(amount: number) => string} words
 */
export function legendOf(amounts, kinds, words) {
  const entries = kinds.map(
    ({ key, name }, i) =>
      amounts[i] > 0 && legendEntry(key, name[0].toUpperCase() + name.slice(1), words(amounts[i])),
  );
  return element("ul", { class: "legend" }, ...entries);
}

/**
 * @param {string} key
 * @param {string} name
 * @param {string} text
 */
function legendEntry(key, name, text) {
  return element("li", {}, element("i", { class: key }), `${name} `, element("strong", {}, text));
}
