// What the page shows is in its address, as in `#flamegraph?endpoint=Cart%23show&from=3&to=9`, so
// that a link, a reload and Back keep it. Nothing that comes from there is trusted.
import { element } from "../../web/dom.js";
/** @import { Attributes, Child } from "../../web/dom.js" */

const BLANK = {
  view: "",
  scope: "",
  endpoint: "",
  /** Seconds since the recording began. */
  from: "",
  to: "",
  /** "1" for the application's code alone. */
  app: "",
  /** "local" or "utc". */
  clock: "",
  measure: "",
  /** "1" for a flamegraph from the leaves up. */
  inverted: "",
  grain: "",
  thread: "",
  search: "",
  /** The chosen method, with where it is defined or with one of its lines. */
  method: "",
  defined: "",
  line: "",
  zoom: "",
  /** The number of a slow request, from 1. */
  request: "",
  /** The text in the filters of tables. */
  filter: "",
  compiled: "",
};

/** @typedef {typeof BLANK} Address */

const KEYS = /** @type {(keyof Address)[]} */ (Object.keys(BLANK)).slice(1);

/** It always has what the browser's address has. */
export const address = { ...BLANK };

let draw = () => {};

function read() {
  const [view, ...query] = location.hash.slice(1).split("?");
  const given = new URLSearchParams(query.join("?"));
  address.view = view || "overview";
  for (const key of KEYS) address[key] = given.get(key) ?? "";
}

/** @param {Partial<Address>} changes */
function hashWith(changes) {
  const leavesView = changes.view && changes.view !== address.view;
  const next = { ...address, ...(leavesView && { filter: "", compiled: "" }), ...changes };
  const query = String(new URLSearchParams(KEYS.flatMap((k) => (next[k] ? [[k, next[k]]] : []))));
  return `#${next.view}${query && "?"}${query}`;
}

/**
 * Notes a change that is already on the screen, as a step that Back undoes.
 * @param {Partial<Address>} changes
 */
export function push(changes) {
  const hash = hashWith(changes);
  if (hash === hashWith({})) return;
  if (scrollY !== (history.state?.scrollY ?? 0)) history.replaceState({ scrollY }, "");
  history.pushState(null, "", hash);
  read();
}

/**
 * Likewise, but as a part of the last step, as each letter of a search is.
 * @param {Partial<Address>} changes
 */
export function amend(changes) {
  history.replaceState(history.state, "", hashWith(changes));
  read();
}

/**
 * Makes a change, and draws the page again.
 * @param {Partial<Address>} changes
 */
export function go(changes) {
  push(changes);
  draw();
  if (changes.view) scrollTo(0, 0);
}

/**
 * A link that keeps the rest of the address, in a new tab too.
 * @param {Partial<Address>} changes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function link(changes, attributes, ...children) {
  const made = element("a", { href: hashWith(changes), ...attributes }, ...children);
  for (const type of ["pointerenter", "focus"]) {
    made.addEventListener(type, () => made.setAttribute("href", hashWith(changes)));
  }
  made.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(changes);
  });
  return made;
}

/** @param {() => void} drawPage It is called now, and whenever the address changes. */
export function follow(drawPage) {
  draw = drawPage;
  addEventListener("hashchange", () => {
    read();
    draw();
    scrollTo(0, history.state?.scrollY ?? 0);
  });
  read();
  draw();
}
