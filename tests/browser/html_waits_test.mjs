// The page's views of waits and slow requests, against the numbers of `rbloupe report`.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { goTo, navigate, rowsOf } from "./html.mjs";
import { report, reportFile, stored } from "./recordings.mjs";

const UPSTREAM = "DelaysController#slow_upstream";

const browser = await launch();
after(() => browser.close());

const shop = stored("waits");
const json = JSON.parse(report(shop, "--format", "json"));
const open = (use, recording = shop) => withPage(browser, reportFile(recording, ".html"), use);

test("the Waits view has the kinds, the lines, the holders of the GVL and the threads", () =>
  open(async (page) => {
    const io = json.processes.reduce((total, { waits }) => total + waits.io_s, 0);
    const [line] = json.wait_lines;
    await goTo(page, "waits");
    const legend = await page.locator("#card-where-wall-clock-time-went").innerText();
    const [first] = await rowsOf(page, "waits-by-the-line-of-your-code");
    const [holder] = await rowsOf(page, "who-held-the-gvl");

    assert.ok(Math.abs(legend.match(/I\/O\s+([\d.]+) s/)[1] - io) < 0.15, legend);
    assert.deepEqual(first.slice(0, 3), [line.method, `${line.path}:${line.line}`, "I/O"]);
    assert.deepEqual(first.slice(-2), [String(line.count), `${line.waited_s.toFixed(1)} s`]);
    assert.deepEqual([holder[0], holder[2]], ["Delays.hog", "DelaysController#hog"]);
    assert.match(await page.locator(".threads > span").first().textContent(), /^puma srv/);
    assert.ok((await page.locator(".threads .wait-io").count()) > 0);
  }));

test("a slow request opens from the overview as a flame chart, with its line in sight", () =>
  open(async (page) => {
    const at = json.slow_requests.findIndex(({ endpoint }) => endpoint === UPSTREAM);
    const slowest = json.slow_requests[at];
    await page.locator("#request-1").click();
    await page.locator("#card-in-time-order").waitFor();
    await navigate(page, `#requests?request=${at + 1}`);
    await page.locator(".flame-chart > .row", { hasText: "Delays.slow_upstream" }).waitFor();
    const [{ width }, whole] = await Promise.all(
      [".states .wait-io", ".states"].map((it) => page.locator(it).first().boundingBox()),
    );
    const rows = await rowsOf(page, "slow-requests");

    assert.ok(Math.abs((width / whole.width) * slowest.duration_s - 0.3) < 0.05);
    assert.deepEqual(
      rows.map(([endpoint]) => endpoint),
      json.slow_requests.map(({ endpoint }) => endpoint),
    );
    await navigate(page, `#requests?${new URLSearchParams({ endpoint: UPSTREAM })}`);
    assert.equal(
      (await rowsOf(page, "slow-requests")).length,
      json.slow_requests.filter(({ endpoint }) => endpoint === UPSTREAM).length,
    );
  }));

test("a recording without waits or requests says so", () =>
  open(async (page) => {
    await goTo(page, "waits");
    assert.match(await page.locator("#card-waiting").textContent(), /--wall/);
    await goTo(page, "requests");
    assert.match(await page.locator("main").textContent(), /They are n\/a/);
  }, stored("rails")));
