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
  const parts = children.flatMap((child) =>
    typeof child === "string" ? withCode(child) : [child],
  );
  return element("p", { class: "remark" }, ...parts);
}

/**
 * Sentences mark their code with backticks, one of which is also the name of a method.
 * @param {string} text
 * @returns {Child[]}
 */
export function withCode(text) {
  return text.split(/`([^`]+|`)`/).map((part, i) => (i % 2 ? element("code", {}, part) : part));
}

/** @param {string} title */
function idOf(title) {
  return title.toLowerCase().replace(/\W+/g, "-");
}

/**
 * A section whose id is its title in lower case, with hyphens.
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return element(
    "section",
    { class: "card", id: `card-${idOf(title)}` },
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
    const input = element("input", { type: "radio", id: `${idOf(name)}-${value}`, name, value });
    input.checked = value === chosen;
    input.disabled = Boolean(reason);
    input.addEventListener("change", () => choose(value));
    return element("label", reason ? { title: reason } : {}, input, label);
  });
  return element("div", { class: "segments", role: "radiogroup", "aria-label": name }, ...labels);
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(name, choices, chosen, choose) {
  const options = choices.map(([value, label]) => element("option", { value }, label));
  const select = element("select", { id: idOf(name), "aria-label": name }, ...options);
  select.value = chosen;
  select.addEventListener("change", () => choose(select.value));
  return select;
}

/** @param {Figure[]} entries */
export function figures(entries) {
  const parts = entries.map(([name, value, note]) =>
    div(
      "",
      element("dt", {}, name),
      element("dd", {}, value, note && element("small", {}, ...withCode(note))),
    ),
  );
  return element("dl", { class: "figures" }, ...parts);
}

/** @param {string[]} frames */
export function frameList(frames) {
  return element("ol", { class: "frames" }, ...frames.map((frame) => element("li", {}, frame)));
}
