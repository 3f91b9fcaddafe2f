import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { RBLOUPE, scratchFile, stored } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

const dir = scratchFile("");
const HOSTILE = `<img src=x onerror=alert(1)> "'&#?%`;
const history = (...words) => execFileSync(RBLOUPE, ["history", ...words, "--dir", dir], { stdio: "pipe" });
const series = (name) => JSON.parse(readFileSync(join(dir, `json/yjit-stats/${name}.json`), "utf8")).entries;
const grouped = (number) => number.toLocaleString("en-US");

// One workload on three Rubies, a day apart. Only the one on 3.4 has a ratio.
for (const [index, name] of ["ruby-3.3", "ruby-3.4", "ruby-3.4", "ruby-4.0"].entries()) {
  history("add", stored(name), "--name", "checkout", "--date", `2020010${index + 1}`);
}
history("add", stored("rails"), "--name", "shop", "--date", "20200104");
for (const revision of ["b7", HOSTILE]) {
  history("add", stored("ruby-4.0-zjit"), "--name", HOSTILE, "--date", "20200103", "--revision", revision);
}
const PART_OF_A_RUN =
  'ruby: "</script><b>", whole_run: false, cpu_s: 3, duration_s: 2, side_exits_total: 4000, ' +
  "side_exits_source: estimate, side_exits_interval: [3000, 5000]";
appendFileSync(join(dir, "zjit-stats", `${HOSTILE}.yml`), `20200104: {${PART_OF_A_RUN}}\n`);
history("dashboard");
history("prune");

const open = (use) => withPage(browser, join(dir, "yjit_stats.html"), use);

async function column(page, heading) {
  const headings = await page.locator("th").allTextContents();
  return page.locator(`tbody tr:visible td:nth-child(${headings.indexOf(heading) + 1})`).allInnerTexts();
}

test("the table has the newest entries, with n/a for what is missing, and sorts and filters", () =>
  open(async (page) => {
    const blocks = ["checkout", "shop"].map((name) => series(name).at(-1).metrics.compiled_block_count);
    assert.deepEqual(await column(page, "Name"), [`${HOSTILE} (ZJIT)`, "checkout", "shop"]);
    assert.deepEqual(await column(page, "Ruby"), ["</script><b>", "4.0.6", "3.3.6"]);
    assert.deepEqual(await column(page, "Ratio in JIT"), ["n/a", "n/a", "n/a"]);
    await page.getByRole("button", { name: "Compiled blocks" }).click();
    assert.deepEqual(await column(page, "Compiled blocks"), [...blocks.sort((a, b) => b - a).map(grouped), "n/a"]);
    await page.keyboard.press("Enter");
    assert.deepEqual(await column(page, "Compiled blocks"), [...blocks.reverse().map(grouped), "n/a"]);
    await page.getByLabel("Filter by name").fill("sho");
    assert.deepEqual(await column(page, "Name"), ["shop"]);
    await page.getByRole("link", { name: "report" }).click();
    assert.match(await page.locator("body").innerText(), /^Exit report for .*shop/s);
  }));

test("a name has charts that mark each change of Ruby, and links to its packed reports", () =>
  open(async (page) => {
    await page.getByRole("link", { name: "checkout" }).click();
    const ratio = page.locator("figure", { hasText: "Ratio in JIT" });
    assert.deepEqual(await ratio.locator("text.version").allTextContents(), ["3.4.8", "4.0.6"]);
    assert.equal(await ratio.locator("circle").count(), 2);
    assert.deepEqual(await column(page, "Exit report"), ["report", "archive", "archive", "archive"]);
    const links = await page.locator("main a").evaluateAll((all) => all.map((link) => link.href));
    for (const link of links) assert.ok(readFileSync(new URL(link)).length > 0, link);
  }));

test("two Ruby versions, or two dates, stand side by side", () =>
  open(async (page) => {
    const [before, , , last] = series("checkout").map((entry) => entry.metrics.compiled_block_count);
    await page.getByRole("link", { name: "Compare" }).click();
    for (const sides of [["Ruby 3.3.6", "Ruby 4.0.6"], ["2020-01-01", "2020-01-04"]]) {
      for (const [index, id] of ["a", "b"].entries()) {
        const shown = await page.locator("table").elementHandle();
        await page.selectOption(`#${id}`, sides[index]);
        await shown.waitForElementState("hidden");
      }
      const cell = (await column(page, "Compiled blocks"))[1].split("\n");
      assert.deepEqual(cell.map(parseFloat), [before, last, Number(((100 * (last - before)) / before).toFixed(1))]);
    }
  }));

test("a hostile name stays text, and its links work", () =>
  open(async (page) => {
    await page.locator("tbody a").first().click();
    await page.locator("figure").first().waitFor();
    assert.equal(await page.locator("h2").textContent(), `${HOSTILE} (ZJIT)`);
    assert.equal(await page.locator("img, b").count(), 0);
    const links = await page.locator("main a").evaluateAll((all) => all.map((link) => link.href));
    assert.equal(links.filter((link) => readFileSync(new URL(link)).length).length, 3);
  }));

test("a part of a run shows its CPUs in use, and an estimate its interval", () =>
  open(async (page) => {
    const newest = async (heading) => (await column(page, heading))[0];
    assert.equal(await newest("CPU time"), "n/a");
    assert.equal(await newest("CPUs in use"), "1.50");
    assert.equal(await newest("Side exits"), "about 4,000 (3,000 to 5,000)");
  }));

test("each revision of a day has its own row and its own place in a chart", () =>
  open(async (page) => {
    await page.locator("tbody a").first().click();
    const dots = page.locator("figure", { hasText: "Compiled iseqs" }).locator("circle");
    await dots.first().waitFor();
    assert.deepEqual(await column(page, "Date"), ["2020-01-04", `2020-01-03 ${HOSTILE}`, "2020-01-03 b7"]);
    assert.equal(new Set(await dots.evaluateAll((all) => all.map((dot) => dot.getAttribute("cx")))).size, 2);
  }));

const NARROW = { viewport: { width: 360, height: 400 } };
const scrolled = (page) => page.evaluate(() => scrollY);

test("Back, Forward and a reload return to the same order, filter and place", () =>
  withPage(
    browser,
    join(dir, "yjit_stats.html"),
    async (page) => {
      const isAt = (heading, top) =>
        page.waitForFunction(
          ([text, y]) => document.querySelector("h2")?.textContent === text && scrollY === y,
          [heading, top],
        );
      await page.getByLabel("Filter by name").fill("h");
      await page.getByRole("button", { name: "Name" }).dblclick();
      const link = page.getByRole("link", { name: "checkout" });
      await link.evaluate((element) => element.scrollIntoView());
      const top = await scrolled(page);
      assert.ok(top > 0);
      await link.click();
      await isAt("checkout", 0);
      await page.evaluate(() => scrollTo(0, 900));
      await page.waitForFunction(() => history.state?.top === 900);
      await page.goBack();
      await isAt("Latest entries", top);
      assert.deepEqual(await column(page, "Name"), ["shop", "checkout"]);
      await page.goForward();
      await isAt("checkout", 900);
      await page.reload();
      await isAt("checkout", 900);
      const report = page.getByRole("link", { name: "report" });
      await report.evaluate((element) => element.scrollIntoView());
      const lower = await scrolled(page);
      await report.click();
      await page.waitForURL(/\.txt$/);
      await page.goBack();
      await isAt("checkout", lower);
    },
    NARROW,
  ));

test("another side of a comparison keeps the place and the order, and Back undoes it", () =>
  withPage(
    browser,
    join(dir, "yjit_stats.html"),
    async (page) => {
      await page.getByRole("link", { name: "Compare" }).click();
      await page.locator("#a").waitFor();
      await page.getByRole("button", { name: "Name" }).click();
      await page.evaluate(() => scrollTo(0, 100));
      const first = await page.inputValue("#a");
      await page.selectOption("#a", "2020-01-01");
      assert.equal(await scrolled(page), 100);
      assert.equal(await page.locator("th[aria-sort]").textContent(), "Name");
      await page.goBack();
      await page.waitForFunction((value) => document.querySelector("select")?.value === value, first);
    },
    NARROW,
  ));

test("no column is cut or out of sight, at any width", () =>
  open(async (page) => {
    const isWhole = () =>
      [...document.querySelectorAll("html, .rows, th, td, figure")].every(
        (each) => each.scrollWidth <= each.clientWidth && each.getBoundingClientRect().right <= innerWidth,
      );
    const views = { "": "Latest entries", "view=compare": "Compare", "name=checkout&jit=yjit": "checkout" };
    for (const [hash, heading] of Object.entries(views)) {
      await page.evaluate((text) => (location.hash = text), hash);
      await page.getByRole("heading", { name: heading }).waitFor();
      for (const width of [320, 768, 1100, 1920]) {
        await page.setViewportSize({ width, height: 700 });
        await page.waitForFunction(isWhole);
      }
      await page.locator(".rows:not(.cards)").waitFor();
    }
  }));
