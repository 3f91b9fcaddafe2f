// Where the reader is in a view. It is kept in the browser's entry for that view, so that Back,
// Forward and a reload return to it.

/**
 * @typedef {object} Place
 * @property {number} [top] How far the page is scrolled.
 * @property {string} [filter]
 * @property {{column: number, order: ?string}} [sort] `order` is the heading's `aria-sort`.
 */

// Browsers limit how often an entry may be changed.
const SETTLE_MS = 150;

/** @returns {Place} */
export const currentPlace = () => history.state ?? {};

/** @param {Place} [change] */
export function remember(change) {
  history.replaceState({ ...currentPlace(), top: scrollY, ...change }, "");
}

/**
 * Shows the view now and whenever the address changes, and scrolls to its place.
 * @param {() => void} show
 * @returns {(hash: string) => void} Goes to another address, and stays in the same place.
 */
export function followAddress(show) {
  let timer = 0;
  const arrive = () => {
    clearTimeout(timer);
    show();
    scrollTo(0, currentPlace().top ?? 0);
  };
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = window.setTimeout(remember, SETTLE_MS);
  });
  // A link may be followed before the scrolling has settled.
  addEventListener("click", () => remember(), { capture: true });
  arrive();
  return (hash) => {
    remember();
    history.pushState(currentPlace(), "", hash);
    arrive();
  };
}
