import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { RBLOUPE, scratchFile, stored } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

test("a differential flamegraph has both colours, and zooms", async () => {
  const path = scratchFile(".svg");
  const run = spawnSync(RBLOUPE, ["diff", stored("ruby-3.4"), stored("rails"), "-o", path]);
  assert.equal(run.status, 3);
  await withPage(browser, path, async (page) => {
    const gone = page.locator("#frames .much-less rect").first();
    const all = page.locator("#frames rect").first();
    assert.ok((await page.locator("#frames .much-more").count()) > 0);
    assert.notEqual(await gone.getAttribute("width"), await all.getAttribute("width"));
    await gone.click();
    assert.equal(await gone.getAttribute("width"), await all.getAttribute("width"));
  });
});
