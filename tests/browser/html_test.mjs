// Using the HTML report.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, withPage } from "./browser.mjs";
import { HOSTILE, hostileRecording, oneStack } from "./examples.mjs";
import { currentFrame, goTo, navigate, rowsOf, VIEWS, visit } from "./html.mjs";
import { collapsed, madeUp, reportFile, stored, sum } from "./recordings.mjs";

const browser = await launch();
after(() => browser.close());

const rails = stored("rails");
const stacks = collapsed(rails, "--group-by", "none");
const under = (text) =>
  sum(stacks.filter(({ frames }) => frames.some((each) => each.includes(text))));
const open = (recording, use, options) =>
  withPage(browser, reportFile(recording, ".html"), use, options);

test("every view of every kind of recording fits a phone, and shows no stray value", async () => {
  const recordings = [
    ...["rails", "waits", "compiles", "ruby-2.6", "ruby-4.0-zjit"].map(stored),
    madeUp([{ event: "start" }]),
    madeUp([{ event: "start" }, { event: "samples", thread: 3, stack: 9, count: 2 }]),
  ];
  await open(recordings[0], async (page) => {
    await page.setViewportSize({ width: 380, height: 700 });
    for (const recording of recordings) {
      await visit(page, recording);
      for (const view of VIEWS) {
        await goTo(page, view);
        const [text, width] = await page.evaluate(() => [
          document.body.innerText,
          document.documentElement.scrollWidth,
        ]);
        assert.doesNotMatch(text, /NaN|Infinity|\bundefined\b|\bnull\b|\bfalse\b|\[object/, view);
        assert.doesNotMatch(text, /`|(?<![\d,.])1 (side exits|samples)/, view);
        assert.equal(width, 380, view);
      }
    }
  });
});

test("hostile names stay text in every view", () =>
  open(hostileRecording(), async (page) => {
    const roles = {
      overview: ["method", "path", "insn", "endpoint"],
      flamegraph: ["thread"],
      methods: ["method", "path"],
      callers: ["method", "path", "endpoint"],
      waits: ["method", "path", "thread", "endpoint"],
      requests: ["method", "path", "thread", "endpoint"],
      memory: [],
      exits: ["method", "path", "insn", "class"],
      jit: ["method", "path", "counter", "filter"],
      processes: ["title", "container", "thread", "method"],
      recording: ["host", "notice"],
    };
    for (const view of VIEWS) {
      await goTo(page, view);
      const text = await page.locator("main").textContent();
      for (const role of roles[view])
        assert.ok(text.includes(HOSTILE.shown(role)), `${view}: ${role}`);
      assert.equal(await page.locator("img, script").count(), 2);
    }
    assert.ok((await page.title()).includes(HOSTILE.shown("host")));
    assert.ok((await page.locator("#scope").textContent()).includes(HOSTILE.shown("container")));
    await goTo(page, "flamegraph");
    await page.locator(".flame").press("ArrowDown");
    assert.equal((await currentFrame(page)).name, HOSTILE.shown("method"));
  }));

test("an address that is hostile or out of date stays text, and filters nothing", () =>
  open(hostileRecording(), async (page) => {
    const text = HOSTILE.shown("address");
    const keys = ["scope", "endpoint", "from", "clock", "measure", "thread", "zoom", "filter"];
    const query = new URLSearchParams([...keys, "method", "search"].map((key) => [key, text]));
    const showing = (view) => navigate(page, `#${view}?${query}`);
    await showing("callers");
    assert.equal(await page.locator(".chosen .name").textContent(), text);
    await showing("flamegraph");
    assert.match(
      await page.locator(".alert").textContent(),
      /lacks the processes and the endpoint and/,
    );
    assert.deepEqual(await currentFrame(page), { name: "all", count: 100 });
    assert.equal(await page.locator("img, script").count(), 2);
    await showing("%zz?");
    assert.equal(await page.locator("main").getAttribute("data-view"), "overview");
  }));

test("one side exit a second is in the singular", () => {
  const events = [
    { event: "exit_counting", process: 1, counting: true },
    { event: "samples", count: 1 },
    { event: "exits", count: 1 },
  ];
  return open(oneStack(events), async (page) => {
    assert.equal(await page.locator(".low .top").textContent(), "1 side exit a second");
  });
});

test("the page's policy refuses markup and styles that it did not come with", () =>
  open(rails, async (page) => {
    const policy = await page.locator("meta[http-equiv]").getAttribute("content");
    assert.match(
      policy,
      /^default-src 'none'; script-src 'sha256-[^']+'; style-src 'sha256-[^']+';/,
    );
    page.removeAllListeners("console");
    await assert.rejects(
      page.evaluate(() => void (document.body.innerHTML = "<b>")),
      /TrustedHTML/,
    );
    await page.evaluate(() => document.body.setAttribute("style", "display: none"));
    assert.ok(await page.locator("main").isVisible());
  }));

test("the flamegraph zooms, searches and inverts by keyboard and pointer", () =>
  open(rails, async (page) => {
    await page.getByRole("link", { name: "Flamegraph" }).press("Enter");
    const graph = page.locator(".flame");
    const widest = "block in Puma::ThreadPool#spawn_thread";
    await graph.press("ArrowDown");
    assert.deepEqual(await currentFrame(page), { name: widest, count: under(widest) });
    await graph.press("ArrowRight");
    const second = await currentFrame(page);
    assert.equal(second.count, under(second.name));
    assert.notEqual(second.name, widest);

    const pointAtLeft = async (x) => {
      await page.locator("canvas").hover({ position: { x, y: 30 } });
      return (await currentFrame(page)).name;
    };
    await graph.press("Enter");
    assert.equal(await pointAtLeft(20), second.name);
    await graph.press("Escape");
    assert.equal(await pointAtLeft(30), widest);
    await page.locator("canvas").click({ position: { x: 40, y: 30 } });
    assert.equal(await pointAtLeft(1150), widest);

    await graph.press("Escape");
    await graph.press("/");
    await page.keyboard.type("actionview::");
    const share = ((100 * under("ActionView::")) / sum(stacks)).toFixed(2);
    assert.equal(await page.locator("#matched").textContent(), `Matched ${share}%`);

    await page.keyboard.press("Escape");
    await page.getByLabel("Inverted").check();
    await graph.press("ArrowDown");
    const selects = stacks.filter(({ frames }) => frames.at(-1).startsWith("Kernel.select"));
    assert.deepEqual(await currentFrame(page), {
      name: "Kernel.select [c function]",
      count: sum(selects),
    });
    await graph.press("ArrowDown");
    assert.ok(selects[0].frames.at(-2).startsWith((await currentFrame(page)).name));
  }));

test("a container, a process or a thread narrows the flamegraph", () =>
  open(hostileRecording(), async (page) => {
    await goTo(page, "flamegraph");
    await page.getByLabel("CPU").check();
    assert.equal((await currentFrame(page)).count, 100);
    await page.getByLabel("Thread").selectOption({ index: 1 });
    assert.equal((await currentFrame(page)).count, 60);
    await goTo(page, "processes");
    await page.getByRole("button", { name: "host", exact: true }).click();
    await page.getByText("The JIT is off", { exact: true }).waitFor();
    await goTo(page, "flamegraph");
    assert.equal((await currentFrame(page)).count, 40);
  }));

test("the page draws a measure that only its data knows", () => {
  const path = reportFile(stored("ruby-3.4"), ".html");
  const renamed = readFileSync(path, "utf8")
    .replaceAll(/"(name|measure)":"exits"/g, '"$1":"widgets"')
    .replaceAll(
      '"Exits","unit":["side exit","side exits"]',
      '"Widgets","unit":["widget","widgets"]',
    );
  writeFileSync(path, renamed);
  return withPage(browser, path, async (page) => {
    await page.locator("#card-top-exit-sites button.name").first().click();
    assert.ok(await page.getByLabel("Widgets").isChecked());
    assert.match(await page.locator("#frame strong").textContent(), /\d widgets, /);
  });
});

test("tables sort and filter, and a method leads to its frames", () =>
  open(rails, async (page) => {
    await goTo(page, "methods");
    await page.locator("#card-hot-code").getByLabel("Filter").fill("sqlite3::");
    await page.locator("#card-hot-code th button", { hasText: "Method" }).press("Enter");
    const names = (await rowsOf(page, "hot-code")).map(([name]) => name);
    assert.ok(names.length > 2 && names.every((name) => name.includes("SQLite3::")));
    assert.deepEqual(names, [...names].sort());
    await page.locator("#card-hot-code th button", { hasText: "Method" }).press("Enter");
    assert.equal((await rowsOf(page, "hot-code"))[0][0], names.at(-1));

    await page.getByRole("button", { name: "SQLite3::Statement#step" }).press("Enter");
    const share = ((100 * under("SQLite3::Statement#step")) / sum(stacks)).toFixed(2);
    assert.equal(await page.locator("#matched").textContent(), `Matched ${share}%`);
    assert.equal((await currentFrame(page)).name, "SQLite3::Statement#step [c function]");
    assert.ok((await page.locator(".flame").evaluate((frame) => frame.scrollTop)) > 0);
  }));

test("Back returns to a table's filter, and to where the page was scrolled", () =>
  open(rails, async (page) => {
    await navigate(page, "#methods?filter=active");
    await page.evaluate(() => scrollTo(0, 300));
    await page.locator("#card-hot-code a").nth(8).dispatchEvent("click");
    assert.equal(await page.evaluate(() => scrollY), 0);
    await navigate(page, null);
    assert.equal(await page.locator("#card-hot-code input[type=search]").inputValue(), "active");
    assert.equal(await page.evaluate(() => scrollY), 300);
  }));

test("the deepest stack is drawn to its end, and losses are on the first screen", () => {
  const events = [
    { event: "samples", count: 3 },
    { event: "lost", count: 1200 },
  ];
  return open(oneStack(events, { depth: 8000, ends: false }), async (page) => {
    assert.match(
      await page.locator(".alert").textContent(),
      /incomplete.* 1,200 samples were lost/,
    );
    await goTo(page, "flamegraph");
    await page.locator(".flame").evaluate((frame) => frame.scrollTo(0, frame.scrollHeight));
    const { x, y, height } = await page.locator(".flame").boundingBox();
    await page.mouse.move(x + 50, y + height - 10);
    assert.match(await page.locator("#frame strong").textContent(), /self 100.00%$/);
  });
});

test("the theme follows the system, and the button changes it", () =>
  open(
    rails,
    async (page) => {
      await goTo(page, "flamegraph");
      const look = () =>
        page.evaluate(() => ({
          red: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]),
          box: [
            ...document.querySelector("canvas").getContext("2d").getImageData(300, 2, 1, 1).data,
          ],
        }));
      await page.waitForFunction(() => document.querySelector("canvas").width > 0);
      const dark = await look();
      await page.getByRole("button", { name: "Dark" }).press("Space");
      const light = await look();
      assert.ok(dark.red < 50 && light.red > 200);
      assert.deepEqual([dark.box[3], light.box[3]], [255, 255]);
      assert.notDeepEqual(dark.box, light.box);
    },
    { colorScheme: "dark" },
  ));
