// Moves about the HTML report, and reads it.
import { pathToFileURL } from "node:url";
import { reportFile } from "./recordings.mjs";

/** @typedef {import("playwright-core").Page} Page */

export const VIEWS = [
  "overview",
  "flamegraph",
  "methods",
  "callers",
  "waits",
  "requests",
  "memory",
  "exits",
  "jit",
  "processes",
  "recording",
];

/**
 * Opens another recording's report, which is quicker than a new page.
 * @param {Page} page
 * @param {string} recording
 */
export function visit(page, recording) {
  return page.goto(pathToFileURL(reportFile(recording, ".html")).href);
}

/**
 * @param {Page} page
 * @param {string} view
 */
export async function goTo(page, view) {
  await page.locator(`nav a[href^="#${view}"]`).dispatchEvent("click");
  await page.waitForFunction((name) => document.querySelector("main").dataset.view === name, view);
}

/**
 * Changes the address, and waits until the page has followed.
 * @param {Page} page
 * @param {?string} hash null goes back.
 */
export function navigate(page, hash) {
  return page.evaluate(
    (next) =>
      new Promise((done) => {
        if (next === location.hash) return done(null);
        addEventListener("hashchange", () => done(null), { once: true });
        return next === null ? history.back() : (location.hash = next);
      }),
    hash,
  );
}

/**
 * @param {Page} page
 * @param {number} pid
 */
export async function chooseProcess(page, pid) {
  const option = page.locator("#scope option", { hasText: `(pid ${pid}` });
  await page.selectOption("#scope", await option.getAttribute("value"));
}

/**
 * Every row of a card's table. A method's cell becomes two, its name and its location; a bar, none.
 * @param {Page} page
 * @param {string} card
 * @returns {Promise<string[][]>}
 */
export function rowsOf(page, card) {
  return page.locator(`#card-${card}`).evaluate((section) => {
    const more = section.querySelector(".footer button");
    while (more && !more.hidden) more.click();
    return Array.from(section.querySelectorAll("tbody tr"), (row) =>
      Array.from(row.querySelectorAll("td:not(.chart)")).flatMap((cell) => {
        const [name, path] = [cell.querySelector(".name"), cell.querySelector(".path")];
        return name ? [name.textContent, path?.textContent ?? ""] : [cell.textContent];
      }),
    );
  });
}

/** @param {string} text Such as "≈ 1,200 side exits". */
export function numberIn(text) {
  return Number(text.match(/[-+]?[\d,]+/)[0].replaceAll(",", ""));
}

/**
 * The flamegraph's frame under the pointer or cursor.
 * @param {Page} page
 */
export async function currentFrame(page) {
  const amount = await page.locator("#frame strong").textContent();
  return { name: await page.locator("#frame .name").textContent(), count: numberIn(amount) };
}
