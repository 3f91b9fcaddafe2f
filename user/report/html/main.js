// The frame of the page: the choice of view, of processes and of theme.
import { byId, element } from "../web/dom.js";
import { report } from "./model/data.js";
import { div } from "./parts/cards.js";
import { exitsView } from "./views/exits.js";
import { flameView } from "./views/flame.js";
import { jitView } from "./views/jit.js";
import { methodsView } from "./views/methods.js";
import { overview } from "./views/overview.js";
import { processesView } from "./views/processes.js";
import { recordingView } from "./views/recording.js";
/** @import { Child } from "../web/dom.js" */
/** @import { Scope } from "./model/data.js" */

/**
 * @type {[title: string, build: (scope: Scope, choose: (index: number) => void) => Child[]][]}
 */
const VIEWS = [
  ["Overview", overview],
  ["Flamegraph", flameView],
  ["Methods", methodsView],
  ["Exits", exitsView],
  ["JIT", jitView],
  ["Processes", processesView],
  ["Recording", recordingView],
];

const scopeChoice = /** @type {HTMLSelectElement} */ (byId("scope"));
const links = VIEWS.map(([title]) => element("a", { href: `#${title.toLowerCase()}` }, title));

function render() {
  const current = Math.max(
    links.findIndex(({ hash }) => hash === location.hash),
    0,
  );
  const [title, build] = VIEWS[current];
  const main = byId("view");
  const hadFocus = main.contains(document.activeElement);
  links.forEach((link, i) => link.setAttribute("aria-current", i === current ? "page" : "false"));
  main.replaceChildren(
    div("view", ...build(report.scopes[Number(scopeChoice.value)], chooseScope)),
  );
  main.dataset.view = title.toLowerCase();
  if (hadFocus) main.focus();
  scrollTo(0, 0);
}

/** @param {number} index */
function chooseScope(index) {
  scopeChoice.value = String(index);
  location.hash = "overview";
}

function listScopes() {
  const options = report.scopes.map(({ name }, i) => element("option", { value: String(i) }, name));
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
  scopeChoice.addEventListener("change", render);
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
byId("views").append(...links);
listScopes();
followTheme();
addEventListener("hashchange", render);
addEventListener("keydown", focusSearch);
render();
