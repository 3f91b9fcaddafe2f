// The page's view of memory, against the numbers of `rbloupe report`.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { chooseProcess, goTo, numberIn, rowsOf } from "./html.mjs";
import { report, reportFile, stored } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

const shop = stored("waits");
const { processes } = JSON.parse(report(shop, "--format", "json"));
const inMiB = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

test("the charts end at the sum of the processes, and one process has its own GC.stat", () =>
  withPage(browser, reportFile(shop, ".html"), async (page) => {
    const resident = processes.reduce((total, { memory }) => total + memory.resident_bytes, 0);
    const worker = processes.find(({ samples }) => samples > 0);
    await goTo(page, "memory");
    const last = page.locator("#card-memory-over-time .chart").first().locator("[title]").last();

    assert.ok((await last.getAttribute("title")).endsWith(inMiB(resident)));
    await chooseProcess(page, worker.pid);
    await page.locator("#card-memory-by-process tbody tr").nth(1).waitFor({ state: "detached" });
    assert.deepEqual(
      (await rowsOf(page, "gc-stat")).map(([name, ...cells]) => [name, ...cells.map(numberIn)]),
      Object.entries(worker.gc).map(([name, value]) => [name, value, worker.gc_change[name]]),
    );
  }));

test("a worker's allocation sites are the report's, and one opens in the flamegraph", () => {
  const recording = stored("allocations");
  const json = JSON.parse(report(recording, "--format", "json"));
  const worker = json.processes.find(({ samples }) => samples > 0);
  return withPage(browser, reportFile(recording, ".html"), async (page) => {
    await goTo(page, "memory");
    await chooseProcess(page, worker.pid);
    await page.locator("#card-memory-by-process tbody tr").nth(1).waitFor({ state: "detached" });
    const rows = await rowsOf(page, "allocation-sites");

    assert.deepEqual(
      rows.slice(0, 10).map((row) => [row.at(-4), numberIn(row.at(-3))]),
      worker.allocations.sites.slice(0, 10).map((site) => [site.class, site.count]),
    );
    await page.locator("#card-allocation-sites tbody button").first().click();
    await page.getByText(/[\d,]+ objects/).first().waitFor();
    assert.match(page.url(), /#flamegraph.*measure=allocations/);
  });
});
