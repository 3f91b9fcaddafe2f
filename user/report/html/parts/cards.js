// The blocks that the views are made of.
import { element } from "../../web/dom.js";
/** @import { Child } from "../../web/dom.js" */
/** @import { Figure } from "../model/data.js" */

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export function div(classes, ...children) {
  return element("div", { class: classes }, ...children);
}

/** @param {Child[]} children */
export function remark(...children) {
  return element("p", { class: "remark" }, ...children);
}

/**
 * Advice and findings mark their code with backticks.
 * @param {string} text
 */
export function withCode(text) {
  return text.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part));
}

/**
 * A section whose id is its title in lower case, with hyphens.
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  const id = title.toLowerCase().replace(/\W+/g, "-");
  return element(
    "section",
    { class: "card", id: `card-${id}` },
    element("h2", {}, title),
    ...children,
  );
}

/**
 * Radio buttons that look like one switch. A choice with a reason is disabled.
 * @template {string} Value
 * @param {string} name
 * @param {[value: Value, label: string, reason?: ?string][]} choices
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export function segments(name, choices, chosen, choose) {
  const labels = choices.map(([value, label, reason]) => {
    const input = element("input", { type: "radio", name, value });
    input.checked = value === chosen;
    input.disabled = Boolean(reason);
    input.addEventListener("change", () => choose(value));
    return element("label", reason ? { title: reason } : {}, input, label);
  });
  return element("div", { class: "segments", role: "radiogroup", "aria-label": name }, ...labels);
}

/** @param {Figure[]} entries */
export function figures(entries) {
  const parts = entries.map(([name, value, note]) =>
    div("", element("dt", {}, name), element("dd", {}, value, note && element("small", {}, note))),
  );
  return element("dl", { class: "figures" }, ...parts);
}

/** @param {string[]} frames */
export function frameList(frames) {
  return element("ol", { class: "frames" }, ...frames.map((frame) => element("li", {}, frame)));
}
