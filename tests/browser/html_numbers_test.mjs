// The HTML report shows the numbers that the other formats do.
import assert from "node:assert/strict";
import { basename } from "node:path";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { oneStack } from "./examples.mjs";
import { chooseProcess, currentFrame, goTo, navigate, numberIn, rowsOf, visit } from "./html.mjs";
import { collapsed, report, reportFile, stored, sum } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

const rails = stored("rails");
const open = (recording, use) => withPage(browser, reportFile(recording, ".html"), use);
const processesOf = (recording) => JSON.parse(report(recording, "--format", "json")).processes;

/** The cells of the table under a heading of a text report. */
function textTable(text, heading) {
  const lines = text.split(`\n${heading}`)[1].split("\n\n")[0].trimEnd().split("\n").slice(2);
  assert.ok(lines.length > 0);
  return lines.map((line) => line.trim().split(/ {2,}/));
}

test("methods, gems and entry points equal the summary's, and lines the collapsed stacks'", () =>
  open(rails, async (page) => {
    const summary = report(rails);
    await goTo(page, "methods");
    const shares = async (card, count) =>
      (await rowsOf(page, card))
        .map((row) => row.filter((cell) => /%$/.test(cell)))
        .slice(0, count);
    for (const [heading, card] of [
      ["Top methods by self time", "hot-code"],
      ["Top gems", "time-by-gem"],
      ["Top entry points", "time-by-entry-point"],
    ]) {
      const expected = textTable(summary, heading).map((row) =>
        row.filter((cell) => /%$/.test(cell)),
      );
      assert.deepEqual(await shares(card, expected.length), expected, heading);
    }
    await page.locator("#card-hot-code th button", { hasText: "Total" }).click();
    const totals = textTable(summary, "Top methods by total time").map((row) => row[1]);
    assert.deepEqual(
      (await shares("hot-code", totals.length)).map((row) => row[1]),
      totals,
    );

    await page.getByLabel("Lines").check();
    const expected = new Map();
    for (const { frames, count } of collapsed(rails)) {
      const leaf = frames.at(-1).replace(" - (unknown)", "");
      expected.set(leaf, (expected.get(leaf) ?? 0) + count);
    }
    const lines = (await rowsOf(page, "hot-code"))
      .map(([name, path, , , self]) => [path ? `${name} - ${path}` : name, numberIn(self)])
      .filter(([, self]) => self > 0);
    assert.deepEqual(new Map(lines), expected);
  }));

test("each process has the samples, exit sites, dispatches and counters of the JSON", () =>
  open(rails, async (page) => {
    const busy = processesOf(rails).filter(({ samples }) => samples > 0);
    assert.equal(busy.length, 2);
    for (const { pid, samples, exits, stats, stats_change: changes, ...rest } of busy) {
      await chooseProcess(page, pid);
      await goTo(page, "overview");
      const spans = page.locator("#chart .chart:not(.low) .columns > div");
      const titles = await spans.evaluateAll((all) => all.map(({ title }) => title));
      assert.equal(
        sum(titles.map((title) => ({ count: numberIn(title.split(": ")[1]) }))),
        samples,
      );

      await goTo(page, "exits");
      const rows = await rowsOf(page, exits.ranked ? "exit-sites" : "exit-sites-seen-not-ranked");
      const shown = rows.map(([name, , insn, count]) => [name, insn, numberIn(count)].join());
      const listed = exits.sites.map(({ method, insn, count }) => [method, insn, count].join());
      if (exits.ranked) assert.deepEqual(shown, listed);
      else assert.deepEqual(shown.toSorted(), listed.toSorted());
      exits.sites.forEach(({ cause, advice }, i) => {
        const words = advice?.replaceAll("`", "") ?? "";
        const cells = rows.filter((_, at) => shown[at] === listed[i]).map((row) => row.at(-1));
        assert.ok(cells.some((cell) => cell.startsWith(cause) && cell.endsWith(words)));
      });
      assert.deepEqual(
        (await rowsOf(page, "calls-through-dynamic-dispatch")).map(([name, , call]) => [
          name,
          call,
        ]),
        rest.dynamic_dispatch
          .filter(({ ranked }) => ranked)
          .map(({ method, call }) => [method, call]),
      );

      await goTo(page, "jit");
      assert.deepEqual(
        (await rowsOf(page, "counters")).map(([name, ...cells]) => [name, ...cells.map(numberIn)]),
        Object.entries(changes).map(([name, change]) => [name, stats[name], change]),
      );
    }
  }));

test("with filters, each view has the numbers that the same options of `report` give", () => {
  const shop = stored("endpoints");
  const endpoint = "OrdersController#index";
  const filters = ["--endpoint", endpoint, "--to", "3"];
  const query = new URLSearchParams({ endpoint, to: 3 });
  const json = (...more) => JSON.parse(report(shop, ...filters, "--format", "json", ...more));
  const { methods, gems, app_lines: lines, processes, endpoints } = json();
  const { samples, waiting_s: waiting } = endpoints[0];
  return open(shop, async (page) => {
    const shares = (...counts) => counts.map((count) => `${((100 * count) / samples).toFixed(1)}%`);
    const hot = (all) =>
      all.map(({ method, self, total }) => [method, ...shares(self, total)].join()).sort();
    const shownHot = async () =>
      (await rowsOf(page, "hot-code"))
        .map(([name, , self, total]) => [name, self, total].join())
        .sort();

    await navigate(page, `#methods?${query}`);
    assert.deepEqual(await shownHot(), hot(methods));
    assert.deepEqual(
      (await rowsOf(page, "time-by-gem")).map(String).sort(),
      gems
        .filter(({ self }) => self)
        .map(({ name, self, total }) => [name, ...shares(self, total)].join())
        .sort(),
    );
    assert.deepEqual(
      (await rowsOf(page, "lines-of-your-code"))
        .map(([name, , , part]) => [name, part].join())
        .sort(),
      lines.map((line) => [line.method, ...shares(line.samples)].join()).sort(),
    );
    const waits = (await rowsOf(page, "waits")).map((row) => ({ count: parseFloat(row.at(-1)) }));
    assert.ok(waiting > 0.1 && Math.abs(sum(waits) - waiting) <= 0.0005 * (waits.length + 1));

    await navigate(page, `#methods?${query}&app=1`);
    const isOwn = (row) => !row.startsWith("[");
    assert.deepEqual(
      (await shownHot()).filter(isOwn),
      hot(json("--app-only").methods).filter(isOwn),
    );

    await navigate(page, `#processes?${query}`);
    assert.deepEqual(
      new Map(
        (await rowsOf(page, "processes")).map(([pid, , , , count]) => [
          Number(pid),
          numberIn(count),
        ]),
      ),
      new Map(processes.map((process) => [process.pid, process.samples])),
    );

    await navigate(page, `#jit?${query}`);
    assert.equal(
      await page.locator("#card-counters .unfiltered").textContent(),
      "Not filtered: this is for all endpoints and the whole recording.",
    );
  });
});

test("--app-only and --hide shorten the page's stacks, and keep each gem's time", async () => {
  const shop = stored("endpoints");
  const endpoint = "OrdersController#index";
  const { gems, endpoints } = JSON.parse(report(shop, "--endpoint", endpoint, "--format", "json"));
  const { total } = gems.find(({ name }) => name === "activerecord");
  for (const [options, filter, names] of [
    [["--app-only"], "activerecord", ["[in activerecord]"]],
    [["--hide", "activerecord"], "/activerecord-", []],
  ]) {
    await withPage(browser, reportFile(shop, ".html", ...options), async (page) => {
      await navigate(page, `#methods?${new URLSearchParams({ endpoint, filter })}`);
      const hot = await rowsOf(page, "hot-code");
      const gem = (await rowsOf(page, "time-by-gem")).find(([name]) => name === "activerecord");
      assert.deepEqual(
        hot.map(([name]) => name),
        names,
      );
      assert.equal(gem[2], `${((100 * total) / endpoints[0].samples).toFixed(1)}%`);
      assert.equal(await page.locator("#app-only").isChecked(), names.length > 0);
    });
  }
});

test("a range has the exits seen in it, as a lower bound unless they are exact", async () => {
  const counting = { event: "exit_counting", process: 1, counting: true };
  const seconds = [
    { event: "exits", count: 1000 },
    { event: "clock", elapsed_ns: 2e9 },
    { event: "exits", count: 30 },
  ];
  await open(oneStack([]), async (page) => {
    for (const [missed, card, count] of [
      [false, "exit-sites", "30"],
      [true, "exit-sites-seen-not-ranked", "\u2265\u00a030"],
    ]) {
      await visit(page, oneStack([{ ...counting, missed }, ...seconds]));
      await goTo(page, "exits");
      await page.locator("#strip").press("ArrowLeft");
      assert.equal(await page.locator("#range").textContent(), "1.0 s to 2.0 s");
      assert.equal(await page.locator("dt:text-is('Side exits') + dd").textContent(), count);
      assert.equal((await rowsOf(page, card))[0][3], count);
    }
  });
});

test("compilations equal those of the compiles format", () =>
  open(stored("compiles"), async (page) => {
    await goTo(page, "jit");
    const expected = textTable(report(stored("compiles"), "--format", "compiles"), "By Method");
    assert.deepEqual(
      (await rowsOf(page, "compilations-by-method")).map(([name, path, ...rest]) => [
        name,
        basename(path),
        ...rest,
      ]),
      expected.map(([time, count, failed, gone, , bytes, name, path]) => [
        name,
        basename(path),
        time,
        count,
        failed,
        gone,
        bytes,
      ]),
    );
  }));

test("the flamegraph has the totals of the collapsed stacks, from each source", () =>
  open(stored("ruby-3.4"), async (page) => {
    await goTo(page, "flamegraph");
    assert.ok(await page.getByLabel("Wall").isChecked());
    for (const source of ["cpu", "wall", "exits"]) {
      await page.locator(`input[value=${source}]`).check();
      const count = sum(collapsed(stored("ruby-3.4"), "--source", source, "--group-by", "none"));
      assert.deepEqual(await currentFrame(page), { name: "all", count }, source);
    }
  }));

test("exits say whether they are exact, an estimate, a lower bound or not counted", async () => {
  const counting = { event: "exit_counting", process: 1, counting: true };
  const windows = {
    event: "exit_windows",
    process: 1,
    counted_cpu_ns: 2e8,
    skipped_cpu_ns: 6e8,
    windows: 50,
  };
  const exits = { event: "exits", count: 1000 };
  const cases = [
    [[counting, exits], "1,000", "exact"],
    [
      [counting, windows, exits, { ...counting, counting: false }],
      "\u2248\u00a04,000",
      "estimate; 3,171 to 5,038 at 95%",
    ],
    [[{ ...counting, missed: true }, exits], "\u2265\u00a01,000", "lower bound"],
    [[], "n/a", "not counted"],
  ];
  await open(oneStack([]), async (page) => {
    for (const [events, count, trust] of cases) {
      await visit(page, oneStack(events));
      assert.equal(
        await page.locator("dt:text-is('Side exits') + dd").textContent(),
        count + trust,
      );
      await goTo(page, "flamegraph");
      assert.equal(await page.getByLabel("Exits").isDisabled(), events.length === 0);
      if (events.length === 0) continue;
      await page.getByLabel("Exits").check();
      assert.equal(
        await page.locator("#frame strong").textContent(),
        `${count} side exits, 100.00%`,
      );
    }
  });
});

test("the verdict on the JIT follows the samples", async () => {
  const cases = [
    ["yjit", 95, 5, "Yes: YJIT has 95% of the time in Ruby code"],
    ["zjit", 625, 375, "Partly: ZJIT has 62% of the time in Ruby code"],
    ["yjit", 1, 999, "No: YJIT has <1% of the time in Ruby code"],
    ["yjit", 9, 0, "Yes: the interpreter takes under 1% of CPU time"],
    ["", 0, 100, "The JIT is off"],
  ];
  await open(oneStack([]), async (page) => {
    for (const [jit, compiled, interpreted, verdict] of cases) {
      const events = [compiled, interpreted, 500].map((count, place) => ({
        event: "samples",
        place,
        count,
      }));
      await visit(page, oneStack(events, { jit }));
      const expected = ["Cart#total takes 100.0% of CPU time", verdict];
      assert.deepEqual(await page.locator(".headline").allTextContents(), expected);
    }
  });
});
