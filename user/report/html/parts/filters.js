// The bar of filters above every view, and what is said of a figure that they do not narrow.
import { button, element } from "../../web/dom.js";
import { address, go } from "../model/address.js";
import { report } from "../model/data.js";
import { NO_ENDPOINT } from "../model/selection.js";
import { COLUMNS, rangeInAddress, rangeInWords, usesClock } from "../model/spans.js";
import { menu } from "./cards.js";
import { timeStrip } from "./timeline.js";
/** @import { Selection } from "../model/selection.js" */

/** @param {Selection} selection */
function endpointMenu({ scope, endpoint }) {
  if (scope.endpoints.length === 0 && endpoint === null) return null;
  const names = new Set([...scope.endpoints.map(({ name }) => name).sort(), NO_ENDPOINT]);
  if (endpoint !== null) names.add(endpoint);
  /** @type {[string, string][]} */
  const choices = [["", "All endpoints"]];
  for (const name of names) choices.push([name, name]);
  const made = menu("Endpoint", choices, endpoint ?? "", (name) => go({ endpoint: name }));
  made.classList.toggle("active", endpoint !== null);
  return made;
}

/** @param {Selection} selection */
function appSwitch({ appOnly }) {
  const input = element("input", { type: "checkbox", id: "app-only" });
  input.checked = appOnly;
  input.disabled = report.recording.is_app_only;
  input.addEventListener("change", () => go({ app: input.checked ? "1" : "" }));
  const title = input.disabled
    ? "This page was written with --app-only."
    : "In the flamegraph, methods and callers, a gem's time goes to your line that called it.";
  return element(
    "label",
    { class: appOnly ? "switch active" : "switch", title },
    input,
    "App code only",
  );
}

/** @param {Selection} selection */
function rangeButton({ range }) {
  if (!range) return element("span", { id: "range", class: "remark" }, "Drag to pick a time");
  const attributes = { id: "range", class: "active", title: "Show the whole recording again" };
  return button(rangeInWords(range), () => go(rangeInAddress(null)), attributes);
}

function clockMenu() {
  if (report.recording.unix_ms === null) return null;
  /** @type {[string, string][]} */
  const choices = [
    ["", "Seconds"],
    ["local", "Local time"],
    ["utc", "UTC"],
  ];
  return menu("Time axis", choices, usesClock() ? address.clock : "", (clock) => go({ clock }));
}

/** @param {Selection} selection */
export function filterBar(selection) {
  const hasTimes = COLUMNS.length > 1 && report.recording.duration_s > 0;
  return [
    endpointMenu(selection),
    appSwitch(selection),
    hasTimes && timeStrip(selection),
    hasTimes && rangeButton(selection),
    clockMenu(),
  ];
}

/**
 * Says in a card that its figures are those of the whole scope, if the filters leave less.
 * @template {?HTMLElement} Card
 * @param {Selection} selection
 * @param {Card} card
 */
export function unfiltered({ endpoint, range }, card) {
  const wider = [endpoint !== null && "all endpoints", range && "the whole recording"];
  const words = wider.filter(Boolean).join(" and ");
  const note = element("p", { class: "unfiltered" }, `Not filtered: this is for ${words}.`);
  if (words) card?.querySelector("h2")?.after(note);
  return card;
}
