// The frame of the page: the choice of view, of processes and of theme.
import { byId, element } from "../web/dom.js";
import { address, follow, go, link } from "./model/address.js";
import { report } from "./model/data.js";
import { filtersIn, SCOPE_IDS, Selection } from "./model/selection.js";
import { div } from "./parts/cards.js";
import { filterBar } from "./parts/filters.js";
import { callersView } from "./views/callers.js";
import { exitsView } from "./views/exits.js";
import { flameView } from "./views/flame.js";
import { jitView } from "./views/jit.js";
import { memoryView } from "./views/memory.js";
import { methodsView } from "./views/methods.js";
import { overview } from "./views/overview.js";
import { processesView } from "./views/processes.js";
import { recordingView } from "./views/recording.js";
import { requestsView } from "./views/requests.js";
import { waitsView } from "./views/waits.js";
/** @import { Child } from "../web/dom.js" */

/** @type {[title: string, build: (selection: Selection) => Child[]][]} */
const VIEWS = [
  ["Overview", overview],
  ["Flamegraph", flameView],
  ["Methods", methodsView],
  ["Callers", callersView],
  ["Waits", waitsView],
  ["Requests", requestsView],
  ["Memory", memoryView],
  ["Exits", exitsView],
  ["JIT", jitView],
  ["Processes", processesView],
  ["Recording", recordingView],
];

const scopeChoice = /** @type {HTMLSelectElement} */ (byId("scope"));

/** @param {string[]} missing */
function missingAlert(missing) {
  const text = `This recording lacks the ${missing.join(" and the ")} that the address names`;
  return missing.length > 0 && div("alert", `${text}, so the page is not filtered by that.`);
}

function render() {
  const [current, build] =
    VIEWS.find(([title]) => title.toLowerCase() === address.view) ?? VIEWS[0];
  const { filters, missing } = filtersIn(address);
  const selection = new Selection(filters);
  const main = byId("view");
  const focused = document.activeElement;
  const links = VIEWS.map(([title]) => {
    const view = title.toLowerCase();
    return link(
      { view },
      { id: `to-${view}`, "aria-current": title === current ? "page" : "false" },
      title,
    );
  });
  scopeChoice.value = SCOPE_IDS[report.scopes.indexOf(filters.scope)];
  byId("views").replaceChildren(...links);
  byId("filters").replaceChildren(div("bar-of-filters", ...filterBar(selection)));
  main.replaceChildren(div("view", missingAlert(missing), ...build(selection)));
  main.dataset.view = current.toLowerCase();
  // What had the focus has been replaced, mostly by a control with the same id.
  if (focused && !focused.isConnected) {
    (document.getElementById(focused.id) ?? main).focus({ preventScroll: true });
  }
}

function listScopes() {
  const options = report.scopes.map(({ name }, i) =>
    element("option", { value: SCOPE_IDS[i] }, name),
  );
  scopeChoice.append(options[0]);
  for (const [kind, label] of [
    ["host", "Hosts"],
    ["container", "Containers"],
    ["process", "Processes"],
  ]) {
    const group = options.filter((_, i) => report.scopes[i].kind === kind);
    if (group.length) scopeChoice.append(element("optgroup", { label }, ...group));
  }
  const unlisted =
    report.processes.length - report.scopes.filter(({ kind }) => kind === "process").length;
  if (options.length > 1 && unlisted > 0) {
    scopeChoice.append(
      element("option", { disabled: "" }, `${unlisted} more: use rbloupe report --pid`),
    );
  }
  scopeChoice.hidden = options.length === 1;
  scopeChoice.addEventListener("change", () => go({ scope: scopeChoice.value }));
}

function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = byId("theme");
  const setDark = (/** @type {boolean} */ dark) => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    toggle.setAttribute("aria-pressed", String(dark));
    document.querySelector(".flame-view")?.dispatchEvent(new Event("themechange"));
  };
  toggle.addEventListener("click", () => setDark(toggle.getAttribute("aria-pressed") !== "true"));
  system.addEventListener("change", () => setDark(system.matches));
  setDark(system.matches);
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const search = document.querySelector("input[type=search]");
  const typing = event.target instanceof HTMLInputElement && event.target.type === "search";
  if (event.key !== "/" || typing || !(search instanceof HTMLInputElement)) return;
  event.preventDefault();
  search.focus();
  search.select();
}

document.title = `rbloupe: ${report.recording.description}`;
byId("description").textContent = byId("description").title = report.recording.description;
listScopes();
followTheme();
addEventListener("keydown", focusSearch);
follow(render);
