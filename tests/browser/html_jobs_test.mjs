// What people come to the page for, on a recording of the Rails shop: in Chromium and Firefox, each
// in light, dark and a narrow window. The expected numbers are those of `rbloupe report`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, launchFirefox, withPage } from "./browser.mjs";
import { currentFrame, goTo, navigate, numberIn, rowsOf, VIEWS } from "./html.mjs";
import { collapsed, report, reportFile, stored, sum } from "./recordings.mjs";

/** @typedef {import("playwright-core").Page} Page */

const ENDPOINT = "ProductsController#index";
const HELPER = "ApplicationHelper#price_tag";
const ZONE = "Asia/Kolkata";
const LOOKS = [
  { name: "light", dark: false, width: 1366 },
  { name: "dark", dark: true, width: 1366 },
  { name: "narrow", dark: true, width: 400 },
];

const shop = stored("endpoints");
const pagePath = reportFile(shop, ".html", "--source", "cpu");
const imagePath = reportFile(shop, ".svg", "--app-only");
const json = JSON.parse(report(shop, "--format", "json"));
const cpu = (...options) => collapsed(shop, "--source", "cpu", "--group-by", "none", ...options);
const [ofEndpoint, ofApp, ofRange] = [
  cpu("--endpoint", ENDPOINT),
  cpu("--app-only"),
  cpu("--from", "1", "--to", "3"),
];
const methodOf = (frame) => frame.split(" - ")[0];
const under = (stacks, name) => stacks.filter(({ frames }) => frames.map(methodOf).includes(name));
const share = (part, whole) => `${((100 * sum(part)) / sum(whole)).toFixed(2)}%`;

/** @param {Page} page */
async function pickEndpoint(page) {
  await navigate(page, "#overview");
  const rows = (await rowsOf(page, "endpoints")).slice(0, -1);
  assert.deepEqual(
    new Map(rows.map(([name, , , , samples]) => [name, numberIn(samples)])),
    new Map(json.endpoints.map(({ name, samples }) => [name, samples])),
  );
  await page.locator(`#card-endpoints button[title="${ENDPOINT}"]`).click();
  assert.equal(numberIn(await page.locator("#selected").textContent()), sum(ofEndpoint));
  assert.match(await page.locator("#card-findings .unfiltered").textContent(), /all endpoints\.$/);
  await goTo(page, "flamegraph");
  assert.equal((await currentFrame(page)).count, sum(ofEndpoint));
}

/** @param {Page} page */
async function pickTime(page) {
  await navigate(page, "#flamegraph");
  const { x, y, width } = await page.locator("#strip").boundingBox();
  const at = (seconds) => x + (width * seconds) / json.duration_s;
  await page.mouse.move(at(2.5), y + 10);
  await page.mouse.down();
  await page.mouse.move(at(1.5), y + 10);
  await page.mouse.up();
  await page.locator("button#range").waitFor();
  assert.equal((await currentFrame(page)).count, sum(ofRange));
  await page.selectOption("#time-axis", "local");
  const start = new Date(json.date).toLocaleTimeString("en-GB", { timeZone: ZONE });
  assert.equal(await page.locator(".ticks span").first().textContent(), start);
}

/** @param {Page} page */
async function followCalls(page) {
  await navigate(page, "#methods?filter=price_tag");
  await page.locator("#app-only").click();
  await page.locator("#card-hot-code a").first().click();
  const neighbours = (step) => {
    const counts = new Map();
    for (const { frames, count } of under(ofApp, HELPER)) {
      const next = frames[frames.map(methodOf).indexOf(HELPER) + step];
      if (next) counts.set(methodOf(next), (counts.get(methodOf(next)) ?? 0) + count);
    }
    assert.ok(counts.size > 1);
    return counts;
  };
  for (const [card, step] of Object.entries({ callers: -1, callees: 1 })) {
    const rows = await rowsOf(page, card);
    assert.deepEqual(
      new Map(rows.map(([name, , , count]) => [name, numberIn(count)])),
      neighbours(step),
    );
  }
}

/** @param {Page} page */
async function searchZoomed(page) {
  await navigate(page, "#flamegraph?app=1");
  await page.locator("canvas").click({ position: { x: 5, y: 30 } });
  const zoomed = await currentFrame(page);
  const inside = ofApp.filter(({ frames }) => methodOf(frames[0]) === zoomed.name);
  assert.equal(zoomed.count, sum(inside));
  await page.locator("#search").fill("[in sqlite3]");
  const [here, everywhere] = [inside, ofApp].map((stacks) =>
    share(under(stacks, "[in sqlite3]"), stacks),
  );
  const matched = `Matched ${here} of the zoomed frame, ${everywhere} of all`;
  assert.equal(await page.locator("#matched").textContent(), matched);

  await page.locator("#direction-1").click();
  await page.locator("#search").press("Enter");
  const leaves = ofApp.filter(({ frames }) => frames.at(-1) === "[in sqlite3]");
  assert.deepEqual(await currentFrame(page), { name: "[in sqlite3]", count: sum(leaves) });
  await navigate(page, null);
  assert.deepEqual(await currentFrame(page), zoomed);
  assert.equal(await page.locator("#matched").textContent(), matched);
}

/** @param {Page} page */
async function reloadAll(page) {
  const query = new URLSearchParams({
    endpoint: ENDPOINT,
    from: 1,
    to: 3,
    inverted: 1,
    search: "gc",
  });
  await navigate(page, `#flamegraph?${query}`);
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.locator(".flame").press(key);
  const shown = () =>
    page.evaluate(() => document.body.innerText + document.querySelector("#search").value);
  const before = await shown();
  assert.match(before, /of the zoomed frame/);
  await page.reload();
  assert.equal(await shown(), before);
}

/**
 * @param {Page} page
 * @param {{dark: boolean}} look
 */
async function seeEveryView(page, { dark }) {
  const query = new URLSearchParams({ endpoint: ENDPOINT, to: 2 });
  for (const view of VIEWS) {
    await navigate(page, `#${view}?${query}`);
    const { text, overflow, red } = await page.evaluate(() => ({
      text: document.querySelector("main").innerText,
      overflow: [...document.querySelectorAll("html, .scroller")].filter(
        (box) => box.scrollWidth > box.clientWidth,
      ).length,
      red: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]),
    }));
    assert.doesNotMatch(text, /`|NaN|Infinity|\bundefined\b|\bnull\b|\bfalse\b|\[object|^$/, view);
    assert.deepEqual([overflow, red < 128], [0, dark], view);
  }
}

const JOBS = {
  "every view fits, and shows no stray value": seeEveryView,
  "an endpoint in the table filters the other views": pickEndpoint,
  "a range dragged on the chart narrows the view, and the axis tells the time": pickTime,
  "a method has its callers and callees in the application's code": followCalls,
  "a search works while zoomed and inverted, and Back restores the zoom": searchZoomed,
  "a reload keeps the filters, the search and the zoom": reloadAll,
};

for (const [engine, start] of Object.entries({ Chromium: launch, Firefox: launchFirefox })) {
  test(engine, async (context) => {
    const browser = await start();
    context.after(() => browser.close());
    const useEachLook = async (page) => {
      for (const look of LOOKS) {
        await page.setViewportSize({ width: look.width, height: 800 });
        // The last job reloads the page, which gives it the system's dark theme again.
        if (!look.dark) await page.locator("#theme").click();
        for (const [name, job] of Object.entries(JOBS)) {
          await context.test(`${look.name}: ${name}`, () => job(page, look));
        }
      }
      await context.test("the SVG follows a dark theme", async () => {
        await page.goto(pathToFileURL(imagePath).href);
        const [paper, ink] = await page.evaluate(() =>
          [".background", ".title"].map((it) =>
            Number(getComputedStyle(document.querySelector(it)).fill.match(/\d+/)[0]),
          ),
        );
        assert.ok(paper < 50 && ink > 200);
      });
    };
    await withPage(browser, pagePath, useEachLook, { colorScheme: "dark", timezoneId: ZONE });
  });
}
