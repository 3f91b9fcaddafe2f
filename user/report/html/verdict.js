// The two answers at the top of the page.
import { hasJit } from "./data.js";
import { INTERPRETER, JIT, placesOf } from "./shares.js";
import { bareName, counted, percent, sum, whole } from "./words.js";

/** @typedef {{tone: "good" | "warn" | "unknown", headline: string, detail: string}} Verdict */

const FEWEST_SAMPLES = 30;
const GOOD_SHARE = 0.9;
const POOR_SHARE = 0.5;

/**
 * @param {import("./data.js").Process[]} processes None of which is known to have a JIT on.
 * @returns {Verdict}
 */
function withoutJit(processes) {
  if (processes.some(({ jit }) => jit === "off")) {
    const detail = "Start Ruby with --yjit, or call RubyVM::YJIT.enable.";
    return { tone: "warn", headline: "The JIT is off", detail };
  }
  if (processes.some(({ jit }) => jit === "none")) {
    const detail = "Use Ruby 3.3 or later, built with YJIT.";
    return { tone: "warn", headline: "This Ruby has no JIT that can be traced", detail };
  }
  return { tone: "unknown", headline: "Not known", detail: "No process's JIT could be read." };
}

/**
 * Judged by the samples in JIT code against those in the interpreter, since no JIT can take over
 * the rest.
 * @param {import("./data.js").Scope} scope
 * @param {import("./data.js").Process[]} processes
 * @returns {Verdict}
 */
export function jitVerdict(scope, processes) {
  const jitted = processes.filter(hasJit);
  if (jitted.length === 0) return withoutJit(processes);
  const places = placesOf(processes);
  const inRuby = places[JIT] + places[INTERPRETER];
  const rest = sum(places) - inRuby;
  const share = places[JIT] / inRuby;
  const name = jitted.every(({ jit }) => jit === jitted[0].jit)
    ? jitted[0].jit.toUpperCase()
    : "The JIT";
  const without = processes.filter(({ jit }) => jit === "off" || jit === "none").length;
  const detail =
    `${counted(places[JIT], "sample")} in JIT code, ${whole(places[INTERPRETER])} in the ` +
    "interpreter. " +
    (rest
      ? `The other ${percent(rest, sum(places), 0)} are in native code, GC or the like. `
      : "") +
    (without ? `${without} of ${processes.length} processes run without a JIT.` : "");
  const ran = `${name} has ${percent(places[JIT], inRuby, 0)} of the time in Ruby code`;
  if (scope.warning) return { tone: "warn", headline: `${name} is out of memory`, detail };
  if (inRuby < FEWEST_SAMPLES)
    return { tone: "unknown", headline: "Too few samples to judge", detail };
  if (share >= GOOD_SHARE) return { tone: "good", headline: `Yes: ${ran}`, detail };
  return { tone: "warn", headline: `${share >= POOR_SHARE ? "Partly" : "No"}: ${ran}`, detail };
}

/**
 * @param {import("./data.js").Scope} scope
 * @param {import("./hot.js").Hot[]} methods
 * @param {number} samples
 * @returns {Verdict}
 */
export function slowVerdict(scope, methods, samples) {
  if (methods.length === 0) {
    const detail = "No traced Ruby was caught running on a CPU.";
    return { tone: "unknown", headline: "No samples", detail };
  }
  const gem = scope.gems.rows.find((row) => row.isGem);
  const entry = scope.entryPoints.rows.find((row) => row.location);
  const detail =
    (gem ? `Top gem: ${gem.name}, ${percent(gem.self, samples)}. ` : "") +
    (entry ? `Top entry point: ${entry.name}, ${percent(entry.count, samples)}.` : "");
  const name = bareName(methods[0].name);
  return {
    tone: "unknown",
    headline: `${name} takes ${percent(methods[0].self, samples)} of CPU time`,
    detail,
  };
}
