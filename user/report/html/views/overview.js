// The first screen: what is slow, and whether the JIT is doing its job.
import { processesOf, report } from "../model/data.js";
import { card, div, element, figures, remark } from "../../web/dom.js";
import { exitSiteTable, exitTotal } from "./exits.js";
import { hotCode } from "../model/hot.js";
import { invalidationCount } from "./jit.js";
import { entryPointTable, gemTable, hotTable } from "./methods.js";
import { GC, hidesGc, legend, placesOf, splitBar } from "../parts/shares.js";
import { timeline } from "../parts/timeline.js";
import { counted, fixed, percent, sum, whole } from "../../web/words.js";

const BRIEF = { shown: 7, brief: true };

/**
 * @param {string} question
 * @param {import("../model/data.js").Verdict} verdict
 * @param {HTMLElement} numbers
 */
function answer(question, { tone, headline, detail }, numbers) {
  const section = card(
    question,
    element("p", { class: "headline" }, headline),
    remark(detail),
    numbers,
  );
  section.classList.add("answer", tone);
  return section;
}

/**
 * @param {string} view
 * @param {string} text
 */
function onward(view, text) {
  return element("a", { class: "onward", href: `#${view}` }, text);
}

/**
 * @param {import("../model/data.js").Scope} scope
 * @param {import("../model/data.js").Process[]} processes
 */
function alerts(scope, processes) {
  const crashed = processes.filter(({ crash }) => crash).length;
  const { caveats, notices } = report.recording;
  const notes = [
    ...caveats,
    notices.length ? `The tracer left ${counted(notices.length, "notice")}.` : "",
  ];
  const noted = notes.join(" ").trim();
  return [
    crashed > 0 &&
      div(
        "alert bad",
        `${counted(crashed, "process", "processes")} crashed. `,
        onward("processes", "Stacks"),
      ),
    scope.warning && div("alert bad", scope.warning),
    noted && div("alert", `${noted} `, onward("recording", "Details")),
  ];
}

/**
 * @param {import("../model/data.js").Scope} scope
 * @param {number[]} places
 */
function cpuFigures(scope, places) {
  const duration = scope.present_s ?? report.recording.duration_s;
  const when = scope.present_s === undefined ? "on average" : "while recorded";
  const samples = sum(places);
  return figures([
    ["Samples", whole(samples)],
    ["CPU cores", scope.cpu_s !== null && duration ? fixed(scope.cpu_s / duration, 2) : "n/a", when],
    ["In GC", hidesGc(processesOf(scope)) ? "n/a" : percent(places[GC], samples)],
  ]);
}

/** @param {import("../model/data.js").Scope} scope */
function jitFigures({ jitVerdict, exits, invalidations }) {
  return figures([
    ["In JIT code", percent(jitVerdict.jit_samples, jitVerdict.samples)],
    exitTotal(exits),
    ["Invalidations", invalidationCount(invalidations)],
  ]);
}

/** @param {import("../model/data.js").Scope} scope */
export function overview(scope) {
  const processes = processesOf(scope);
  if (processes.length === 0) return [...alerts(scope, []), card("No Ruby process was traced")];
  const places = placesOf(processes);
  const samples = sum(places);
  const methods = hotCode(scope, "methods");
  const brief = (/** @type {string} */ view) => onward(view, "All");
  return [
    ...alerts(scope, processes),
    div(
      "pair",
      answer("What is slow?", scope.slowVerdict, cpuFigures(scope, places)),
      answer("Is the JIT doing its job?", scope.jitVerdict, jitFigures(scope)),
    ),
    samples > 0 &&
      card("Where CPU time went", legend(places, processes), splitBar(places), timeline(scope)),
    div(
      "pair",
      card("Hot methods", brief("methods"), hotTable(methods, "methods", samples, BRIEF)),
      card(
        scope.exits.ranks ? "Top exit sites" : "Exit sites seen, not ranked",
        brief("exits"),
        exitSiteTable(scope.exits, BRIEF),
      ),
      card("Time by gem", brief("methods"), gemTable(scope, samples, BRIEF)),
      card("Time by entry point", brief("methods"), entryPointTable(scope, samples, BRIEF)),
    ),
  ];
}
