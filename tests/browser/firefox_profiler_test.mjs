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
  "CPU time": [stored("waits"), "--source", "cpu"],
  "one endpoint, for a second": [stored("waits"), "--endpoint", "*#hog", "--from", "1", "--to", "2"],
  "idle time": [stored("waits"), "--source", "wall-and-idle"],
  "a recording without moments": [stored("endpoints")],
  "hostile names": [hostileRecording()],
};

/**
 * @param {string} file
 * @param {(ask: (...words: string[]) => any) => void} use Its questions are about all threads.
 */
function inProfiler(file, use) {
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: scratchFile(".session") };
  const run = (...words) => execFileSync(PROFILER, words, { env, maxBuffer: Infinity });
  run("load", file);
  try {
    const { threads } = JSON.parse(run("thread", "list", "--json", "--limit", "0"));
    const all = threads.map((thread) => thread.threadHandle).join(",");
    use((...words) => JSON.parse(run("thread", ...words, "--thread", all, "--json")));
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

for (const [name, [recording, ...options]] of Object.entries(CASES)) {
  test(`${name}: every stack has the count that collapsed has`, () => {
    const file = reportFile(recording, ".firefox.json", ...options);
    const stacks = collapsed(recording, "--group-by", "none", ...options);
    const { shared, threads } = JSON.parse(readFileSync(file, "utf8"));
    const { stackTable, frameTable, funcTable, stringArray } = shared;
    const nameOf = (at) => stringArray[funcTable.name[frameTable.func[stackTable.frame[at]]]];
    const pathOf = (at) => (at === null ? [] : [...pathOf(stackTable.prefix[at]), nameOf(at)]);
    const written = threads.flatMap(({ samples }) =>
      samples.stack.map((at, i) => [pathOf(at).join("\n"), samples.weight[i]]),
    );

    assert.deepEqual(
      totals(written),
      totals(stacks.map(({ frames, count }) => [frames.map(methodOf).join("\n"), count])),
    );
    inProfiler(file, (ask) => {
      const { functions } = ask("functions", "--limit", "0");
      assert.equal(ask("samples").categoryBreakdown.totalSamples, sum(stacks));
      assert.deepEqual(
        totals(functions.map((each) => [each.name, each.selfSamples])),
        totals(stacks.map(({ frames, count }) => [methodOf(frames.at(-1)), count])),
      );
    });
  });
}

test("kinds of wait are categories, and requests and the GC are markers", () => {
  const recording = stored("waits");
  const json = JSON.parse(report(recording, "--format", "json"));
  const byKind = collapsed(recording, "--group-by", "wait");
  inProfiler(reportFile(recording, ".firefox.json"), (ask) => {
    const { categories } = ask("samples").categoryBreakdown;
    const { flatMarkers } = ask("markers", "--list", "--limit", "0");
    const slow = flatMarkers.filter(({ duration }) => duration > 1000 * json.slow_s);
    for (const kind of ["I/O", "GVL"]) {
      const expected = sum(byKind.filter(({ frames }) => frames[0] === `[${kind}]`));
      const { samples } = categories.find(({ name }) => name === `Waiting: ${kind}`);
      assert.ok(expected > 100 && Math.abs(samples - expected) < 10, `${samples} in ${kind}`);
    }
    assert.deepEqual(
      slow.map(({ label }) => label).sort(),
      json.slow_requests.map(({ endpoint }) => endpoint).sort(),
    );
  });
  inProfiler(reportFile(stored("rails"), ".firefox.json"), (ask) => {
    assert.ok(ask("markers", "--list").flatMarkers.some(({ name }) => name === "GC"));
  });
});
