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

/** @param {number[]} amounts By share. */
export function splitInWords(amounts) {
  const all = sum(amounts);
  const parts = amounts.map(
    (amount, i) => amount > 0 && `${report.shares[i].name} ${percent(amount, all)}`,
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
    const piece = element("i", { class: report.shares[share].key });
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
 * @param {number[]} amounts By share.
 * @param {Scope} scope Whose they are.
 * @param {Measure} measure
 */
export function legend(amounts, scope, { parts }) {
  const unknown = unknownShares(scope);
  const entries = parts.map(({ share }) => {
    const { key, name } = report.shares[share];
    const text = unknown.includes(share) ? "n/a" : percent(amounts[share], sum(amounts));
    return element("li", {}, element("i", { class: key }), `${name} `, element("strong", {}, text));
  });
  return element("ul", { class: "legend" }, ...entries);
}
