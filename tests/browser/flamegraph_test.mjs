import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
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
