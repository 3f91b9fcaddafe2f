// The Firefox Profiler's own code loads the `firefox` format, and counts what `collapsed` holds.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hostileRecording } from "./examples.mjs";
import { CHECKOUT, collapsed, report, reportFile, scratchFile, stored, sum } from "./recordings.mjs";

const PROFILER = join(CHECKOUT, "node_modules/.bin/profiler-cli");
const CASES = {
  "waits with moments": [stored("waits")],
  "one endpoint, for a second": [stored("waits"), "--endpoint", "*#hog", "--from", "1", "--to", "2"],
  "idle time": [stored("waits"), "--source", "wall-and-idle"],
  "a recording without moments": [stored("ruby-3.4")],
  "hostile names": [hostileRecording()],
};

/**
 * @param {string} file
 * @param {(ask: (...words: string[]) => any[]) => void} use A question has an answer for each thread.
 */
function inProfiler(file, use) {
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: scratchFile(".session") };
  const run = (...words) => execFileSync(PROFILER, words, { env, maxBuffer: Infinity });
  run("load", file);
  try {
    const { threads } = JSON.parse(run("thread", "list", "--json", "--limit", "0"));
    const ask = (words, thread) => run("thread", ...words, "--thread", thread, "--json");
    use((...words) => threads.map(({ threadHandle }) => JSON.parse(ask(words, threadHandle))));
  } finally {
    run("stop");
  }
}

/** @param {[string, number][]} pairs */
function totals(pairs) {
  const all = new Map();
  for (const [key, count] of pairs) if (count) all.set(key, (all.get(key) ?? 0) + count);
  return all;
}

const methodOf = (frame) => frame.replace(/ - .*/, "").replaceAll("\\x3B", ";");
const lineOf = (frame) => `${methodOf(frame)}:${frame.match(/ - .*:(\d+)$/)?.[1] ?? null}`;

for (const [name, [recording, ...options]] of Object.entries(CASES)) {
  test(`${name}: the stacks and the total are those of collapsed`, () => {
    const file = reportFile(recording, ".firefox.json", ...options);
    const stacks = collapsed(recording, "--group-by", "none", ...options);
    const { shared, threads } = JSON.parse(readFileSync(file, "utf8"));
    const { stackTable, frameTable, funcTable, stringArray } = shared;
    const textOf = (at) =>
      `${stringArray[funcTable.name[frameTable.func[at]]]}:${frameTable.line[at]}`;
    const pathOf = (at) =>
      at === null ? [] : [...pathOf(stackTable.prefix[at]), textOf(stackTable.frame[at])];
    const differences = totals([
      ...threads.flatMap(({ samples }) =>
        samples.stack.map((at, i) => [pathOf(at).join("\n"), samples.weight[i]]),
      ),
      ...stacks.map(({ frames, count }) => [frames.map(lineOf).join("\n"), -count]),
    ]);
    // The Profiler shortens a name that looks like C++, so these are the counts alone.
    const running = (pairs) =>
      [...totals(pairs.filter(([leaf]) => !/^\[(off-cpu|waiting)/.test(leaf))).values()].sort();

    // Each format rounds a wait to within one sample.
    for (const [stack, difference] of differences)
      assert.ok(Math.abs(difference) <= (stack.includes("[off-cpu]") ? 2 : 0), stack);
    inProfiler(file, (ask) => {
      const functions = ask("functions", "--limit", "0").flatMap((each) => each.functions);
      assert.equal(sum(functions.map((each) => ({ count: each.selfSamples }))), sum(stacks));
      assert.deepEqual(
        running(functions.map((each) => [each.name, each.selfSamples])),
        running(stacks.map(({ frames, count }) => [methodOf(frames.at(-1)), count])),
      );
    });
  });
}

test("kinds of wait are categories, and requests and the GC are markers", () => {
  const recording = stored("waits");
  const json = JSON.parse(report(recording, "--format", "json"));
  const byKind = collapsed(recording, "--group-by", "wait");
  inProfiler(reportFile(recording, ".firefox.json"), (ask) => {
    const categories = ask("samples").flatMap((each) => each.categoryBreakdown.categories);
    const flatMarkers = ask("markers", "--list", "--limit", "0").flatMap((it) => it.flatMarkers);
    const slow = flatMarkers.filter(({ duration }) => duration > 1000 * json.slow_s);
    for (const kind of ["I/O", "GVL"]) {
      const expected = sum(byKind.filter(({ frames }) => frames[0] === `[${kind}]`));
      const samples = totals(categories.map((it) => [it.name, it.samples])).get(`Waiting: ${kind}`);
      assert.ok(expected > 100 && Math.abs(samples - expected) < 10, `${samples} in ${kind}`);
    }
    assert.deepEqual(
      slow.map(({ label }) => label).sort(),
      json.slow_requests.map(({ endpoint }) => endpoint).sort(),
    );
  });
  inProfiler(reportFile(stored("rails"), ".firefox.json"), (ask) => {
    const markers = ask("markers", "--list").flatMap((each) => each.flatMarkers);
    assert.ok(markers.some(({ name }) => name === "GC"));
  });
});
