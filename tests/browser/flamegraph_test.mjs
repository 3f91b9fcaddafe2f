import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { HOSTILE, hostileRecording } from "./examples.mjs";
import { collapsed, reportFile, stored, sum } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

const rails = stored("rails");

test("a search of the SVG matches the samples that collapsed stacks have", async () => {
  const stacks = collapsed(rails);
  const found = stacks.filter(({ frames }) => frames.some((frame) => frame.includes("ActionView")));
  assert.ok(found.length > 0);
  await withPage(browser, reportFile(rails, ".svg"), async (page) => {
    await page.keyboard.press("Control+f");
    await page.keyboard.type("ActionView");
    const share = ((100 * sum(found)) / sum(stacks)).toFixed(2);
    assert.equal(await page.locator("#matched").textContent(), `Matched: ${share}% of all`);
  });
});

test("a click zooms the SVG to a frame, and Escape goes back", () =>
  withPage(browser, reportFile(rails, ".svg"), async (page) => {
    const boxes = page.locator("#frames rect");
    const width = async (index) => Math.round((await boxes.nth(index).boundingBox()).width);
    const [all, before] = [await width(0), await width(1)];
    assert.ok(before < 0.6 * all);
    await boxes.nth(1).click();
    await page.mouse.move(0, 0);
    assert.equal(await width(1), all);
    await page.keyboard.press("Escape");
    assert.equal(await width(1), before);
  }));

test("a search of the zoomed SVG also gives its share of the zoomed frame", () =>
  withPage(browser, reportFile(rails, ".svg", "--group-by", "none"), async (page) => {
    const has = (text) => (stack) => stack.frames.some((frame) => frame.includes(text));
    const stacks = collapsed(rails, "--group-by", "none");
    const widest = page.locator("#frames g").nth(1);
    const [name] = (await widest.locator("title").textContent()).split("\n");
    const zoomed = stacks.filter(({ frames }) => frames[0] === name);
    const share = (of) => ((100 * sum(of.filter(has("ActionView")))) / sum(of)).toFixed(2);
    await page.locator("#search").fill("ActionView");
    await widest.locator("rect").click();
    assert.equal(
      await page.locator("#matched").textContent(),
      `Matched: ${share(zoomed)}% of the zoomed frame, ${share(stacks)}% of all`,
    );
  }));

test("hostile names stay text in the SVG", async () => {
  const recording = hostileRecording();
  const roles = { thread: ["thread", "method", "path"], process: ["title", "container"] };
  for (const [group, shown] of Object.entries(roles)) {
    await withPage(browser, reportFile(recording, ".svg", "--group-by", group), async (page) => {
      const text = await page.locator("#frames").textContent();
      for (const role of shown) assert.ok(text.includes(HOSTILE.shown(role)), role);
      assert.equal(await page.locator("img, script, parsererror").count(), 1);
      await page.locator("#search").fill(HOSTILE.shown("method"));
      assert.equal(await page.locator("#matched").textContent(), "Matched: 100.00% of all");
    });
  }
});
