// speedscope itself loads the `speedscope` format, and shows what `collapsed` and `json` hold.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import Ajv from "ajv";
import { launch, withPage } from "./browser.mjs";
import { CHECKOUT, collapsed, report, reportFile, stored, sum } from "./recordings.mjs";

/** @typedef {{name: string, file?: string, line?: number}} Frame */

const RELEASE = join(CHECKOUT, "node_modules/speedscope/dist/release");
// Its table holds only the rows in sight, and those with self time come first.
const TALL = { viewport: { width: 900, height: 2400 } };

const browser = await launch();
after(() => browser.close());

const rails = stored("rails");
const hostile = join(CHECKOUT, "tests/workloads/hostile_names.jsonl");

/** @param {Frame} frame @returns {string} As `collapsed` has it. */
function textOf({ name, file, line }) {
  const path = name.endsWith("[c function]") ? "(unknown)" : file;
  return `${name}${path ? ` - ${path}` : ""}${line ? `:${line}` : ""}`.replaceAll(";", "\\x3B");
}

/**
 * The rows that the Sandwich view should have, as JSON.
 * @param {{frames: string[], count: number}[]} stacks
 */
function expectedRows(stacks) {
  return [...new Set(stacks.flatMap(({ frames }) => frames))].map((text) => {
    const total = sum(stacks.filter(({ frames }) => frames.includes(text)));
    const self = sum(stacks.filter(({ frames }) => frames.at(-1) === text));
    // speedscope takes this one for C++.
    const name = text.replace(/ - .*/, "").replace("_ZN3foo3barEv", "foo::bar()");
    return JSON.stringify({ name: name.replaceAll("\\x3B", ";"), total, self });
  });
}

/**
 * @param {string} file
 * @param {string} subject What the toolbar must say.
 */
function shownRows(file, subject) {
  const read = async (/** @type {import("playwright-core").Page} */ page) => {
    await page.locator("input[type=file]").setInputFiles(file);
    await page.getByText(subject).waitFor();
    await page.getByText("Sandwich").click();
    await page.locator("td").first().waitFor();
    return page.locator("tr:has(td)").evaluateAll((rows) =>
      rows.map((row) => {
        const [total, self, name] = [...row.children].map((cell) => cell.textContent);
        const count = (/** @type {string} */ text) => parseInt(text.replaceAll(",", ""));
        return { name, total: count(total), self: count(self) };
      }),
    );
  };
  return withPage(browser, join(RELEASE, "index.html"), read, { ...TALL, locale: "en-US" });
}

test("the file fits speedscope's schema, and its indexes give the collapsed stacks", () => {
  const schema = JSON.parse(readFileSync(join(RELEASE, "file-format-schema.json"), "utf8"));
  const fits = new Ajv().compile(schema);
  const cases = [[], ["--source", "exits", "--group-by", "thread"], ["--group-by", "none"]];
  for (const recording of [rails, hostile]) {
    for (const options of cases) {
      const file = JSON.parse(report(recording, "--format", "speedscope", ...options));
      assert.ok(fits(file), JSON.stringify(fits.errors));
      const [{ samples, weights, endValue }] = file.profiles;
      const expected = collapsed(recording, ...options);
      const texts = samples.map((stack) => stack.map((at) => textOf(file.shared.frames[at])));
      assert.deepEqual(
        texts.map((frames, i) => `${frames.join(";")} ${weights[i]}`).sort(),
        expected.map(({ frames, count }) => `${frames.join(";")} ${count}`).sort(),
      );
      assert.deepEqual([weights.length, endValue], [expected.length, sum(expected)]);
    }
  }
});

test("speedscope shows the samples of the Rails recording", async () => {
  const rows = await shownRows(reportFile(rails, ".speedscope.json"), "CPU samples");
  const expected = new Set(expectedRows(collapsed(rails)));
  const { processes } = JSON.parse(report(rails, "--format", "json"));
  assert.deepEqual(rows.filter((row) => !expected.has(JSON.stringify(row))), []);
  assert.equal(
    sum(rows.map(({ self }) => ({ count: self }))),
    sum(processes.map(({ samples }) => ({ count: samples }))),
  );
});

for (const [source, group, subject] of [
  ["wall", "thread", "Wall-clock samples"],
  ["exits", "container", "Side exits (estimates)"],
]) {
  test(`speedscope shows hostile names as text, under "${subject}"`, async () => {
    const options = ["--source", source, "--group-by", group];
    const rows = await shownRows(reportFile(hostile, ".speedscope.json", ...options), subject);
    assert.deepEqual(
      rows.map((row) => JSON.stringify(row)).sort(),
      expectedRows(collapsed(hostile, ...options)).sort(),
    );
  });
}
