// Starts the Chromium or Firefox that is on PATH, and opens files in it.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const TIMEOUT_MS = 30_000;

/** @param {string} program Its Debian package has the same name. */
function pathOf(program) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = folders.map((folder) => join(folder, program)).find(existsSync);
  assert.ok(found, `${program} is not on PATH. On Debian: sudo apt-get install ${program}`);
  return found;
}

export function launch() {
  return chromium.launch({
    executablePath: pathOf("chromium"),
    args: ["--disable-gpu", "--disable-quic", "--disable-sync"],
  });
}

/**
 * A stock Firefox, driven by WebDriver BiDi. That cannot emulate a theme, so its system's is dark.
 */
export function launchFirefox() {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: pathOf("firefox-esr"),
    firefoxUserPrefs: { "layout.css.prefers-color-scheme.content-override": 0 },
  });
}

/**
 * Runs `use` on a new page. It fails if the page logs an error, throws, opens a dialog or asks for
 * anything but a local file; such a request is not sent.
 * @template T
 * @param {import("playwright-core").Browser} browser
 * @param {string} address A path, or a file: URL.
 * @param {(page: Page) => Promise<T>} use
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function withPage(browser, address, use, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1366, height: 768 }, ...options });
  /** @type {string[]} */
  const problems = [];
  try {
    context.setDefaultTimeout(TIMEOUT_MS);
    await context.route(/^(?!file:|blob:|data:)/, (route) => {
      problems.push(`request: ${route.request().url()}`);
      return route.abort();
    });
    const page = await context.newPage();
    page.on("pageerror", (error) => problems.push(`exception: ${error.stack}`));
    page.on(
      "console",
      (line) => line.type() === "error" && problems.push(`console: ${line.text()}`),
    );
    page.on("dialog", (dialog) => {
      problems.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    await page.goto(address.startsWith("file:") ? address : pathToFileURL(address).href);
    assert.deepEqual(problems, []);
    const result = await use(page);
    assert.deepEqual(problems, []);
    return result;
  } finally {
    await context.close();
  }
}
