// What the HTML report costs on 200,000 distinct stacks and on ten times as many: the time and
// memory to write it, and the time to open it. It fails if a target is missed.
//
//   html.mjs [STACKS]
import { execFileSync } from "node:child_process";
import { closeSync, openSync, readFileSync, rmSync, statSync, writeSync } from "node:fs";
import { launch, withPage } from "../../tests/browser/browser.mjs";
import { goTo } from "../../tests/browser/html.mjs";
import { RBLOUPE, scratchFile } from "../../tests/browser/recordings.mjs";

const STACKS = Number(process.argv[2] ?? 200_000);
const [METHODS, LINES, WORKERS, SECONDS, TRUNK, DEEPEST] = [10_000, 4, 8, 600, 60, 150];
const ENDPOINTS = 40;
const [MAX_WRITE_S, MAX_OPEN_S, MAX_MB, MAX_GROWTH] = [3, 2, 300, 15];
const RUNS = 3;

/**
 * As in a web application, all stacks share a trunk. Each new one branches off an earlier one, with
 * one to five frames of its own. One in ten also has a side exit, and one method in ten is the
 * application's.
 * @param {number} stacks
 */
function* events(stacks) {
  let seed = 1;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  yield { event: "start", rate_hz: 99, exits: "exact" };
  for (let id = 1; id <= WORKERS; id++) {
    yield { event: "process", id, pid: 100 + id, ruby: "3.4.8" };
    yield { event: "jit", process: id, name: "yjit", built_in: true };
    yield { event: "exit_counting", process: id, counting: true };
    for (let i = 0; i < ENDPOINTS; i++) {
      const thread = { process: id, tid: 100 + id, name: "main", endpoint: `Shop#action_${i}` };
      yield { event: "thread", id: id + i * WORKERS, ...thread };
    }
  }
  yield { event: "string", id: 1, bytes: "opt_send_without_block" };
  for (let i = 0; i < METHODS; i++) {
    const [label, path] = [2 * i + 2, 2 * i + 3];
    yield { event: "string", id: label, bytes: `Gem${i % 80}::Class${i % 1600}#method_${i}` };
    const folder = i % 10 ? `/gems/gem${i % 80}-1.0/lib` : "/app/models";
    yield { event: "string", id: path, bytes: `${folder}/class${i % 1600}.rb` };
    for (let line = 1; line <= LINES; line++) {
      yield { event: "frame", id: i * LINES + line, label, path, line, first_line: 1 };
    }
  }
  const depths = [0];
  const push = (caller) => {
    const id = depths.push(depths[caller] + 1) - 1;
    return { event: "stack", id, caller, frame: 1 + random(METHODS * LINES) };
  };
  while (depths.length <= TRUNK) yield push(depths.length - 1);
  for (let i = 0; i < stacks; i++) {
    if (i % Math.ceil(stacks / SECONDS) === 0) {
      yield { event: "clock", elapsed_ns: (1 + i / Math.ceil(stacks / SECONDS)) * 1e9 };
    }
    const caller = TRUNK + random(depths.length - TRUNK);
    yield push(depths[caller] < DEEPEST ? caller : TRUNK);
    for (let more = random(5); more > 0; more--) yield push(depths.length - 1);
    const at = { thread: 1 + random(WORKERS * ENDPOINTS), stack: depths.length - 1 };
    yield { event: "samples", ...at, place: random(6), count: 1 + random(4) };
    if (i % 10 === 0) yield { event: "exits", ...at, insn: 1, count: 1 + random(100) };
  }
  yield { event: "end", bpf_cpu_ns: -1 };
}

/** @param {number} stacks */
function record(stacks) {
  const [lines, binary] = [scratchFile(".jsonl"), scratchFile(".rbl")];
  const file = openSync(lines, "w");
  let batch = "";
  for (const event of events(stacks)) {
    batch += `${JSON.stringify(event)}\n`;
    if (batch.length < 1e6) continue;
    writeSync(file, batch);
    batch = "";
  }
  writeSync(file, batch);
  closeSync(file);
  execFileSync(RBLOUPE, ["convert", lines, binary]);
  rmSync(lines);
  return binary;
}

/** @param {string} recording */
function write(recording, page) {
  const log = scratchFile(".txt");
  execFileSync("time", ["-o", log, "-f", "%e %M", RBLOUPE, "report", recording, "-o", page]);
  const [seconds, kibibytes] = readFileSync(log, "utf8").split(" ").map(Number);
  return { "write (s)": seconds, "peak memory (MB)": (kibibytes * 1024) / 1e6 };
}

/** Each time runs until the view has been painted. */
function look(browser, path) {
  return withPage(browser, path, async (page) => {
    const painted = () =>
      page.evaluate(async () => {
        await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        return performance.now() / 1000;
      });
    await page.locator(".headline").first().waitFor();
    const opened = await painted();
    await goTo(page, "flamegraph");
    const drawn = await painted();
    await page.getByLabel("Inverted").dispatchEvent("click");
    const inverted = await painted();
    await goTo(page, "callers");
    const called = await painted();
    await page.selectOption("#endpoint", { index: 2 });
    const filtered = await painted();
    return {
      "open (s)": opened,
      "flamegraph (s)": drawn - opened,
      "invert it (s)": inverted - drawn,
      "callers (s)": called - inverted,
      "an endpoint (s)": filtered - called,
    };
  });
}

/** The median of each figure. */
async function measure(browser, stacks) {
  const [recording, page] = [record(stacks), scratchFile(".html")];
  const runs = [];
  while (runs.length < RUNS) {
    const written = write(recording, page);
    runs.push({
      ...written,
      "page (MB)": statSync(page).size / 1e6,
      ...(await look(browser, page)),
    });
  }
  const median = (name) => runs.map((run) => run[name]).sort((a, b) => a - b)[RUNS >> 1];
  return Object.fromEntries(Object.keys(runs[0]).map((name) => [name, median(name)]));
}

const browser = await launch();
const [small, large] = [await measure(browser, STACKS), await measure(browser, 10 * STACKS)];
await browser.close();

const limits = { "write (s)": MAX_WRITE_S, "peak memory (MB)": MAX_MB, "open (s)": MAX_OPEN_S };
const row = (name, ...cells) =>
  console.log(name.padEnd(18), ...cells.map((cell) => cell.padStart(9)));
row("stacks", String(STACKS), String(10 * STACKS), "growth");
for (const name of Object.keys(small)) {
  const growth = large[name] / small[name];
  const met = small[name] < limits[name] && growth < MAX_GROWTH;
  const verdict = name in limits ? [met ? "met" : "MISSED"] : [];
  row(name, small[name].toFixed(2), large[name].toFixed(2), growth.toFixed(1), ...verdict);
  if (name in limits && !met) process.exitCode = 1;
}
