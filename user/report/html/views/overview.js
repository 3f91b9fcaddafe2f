// The first screen: what is slow, and whether the JIT is doing its job.
import { element } from "../../web/dom.js";
import { counted, fixed, marked, percent, whole } from "../../web/words.js";
import { processesOf, report } from "../model/data.js";
import { card, div, figures, remark } from "../parts/cards.js";
import { legend, splitBar, splitOf } from "../parts/shares.js";
import { timeline } from "../parts/timeline.js";
import { exitSiteTable } from "./exits.js";
import { findingsCard, nativeTimeCard } from "./findings.js";
import { entryPointTable, gemTable, hotTable } from "./methods.js";
/** @import { Process, Scope, Verdict } from "../model/data.js" */

const BRIEF = { brief: true };

/**
 * @param {string} question
 * @param {Verdict} verdict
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
 * @param {Scope} scope
 * @param {Process[]} processes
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

/** @param {Scope} scope */
function cpuFigures(scope) {
  const duration = scope.present_s ?? report.recording.duration_s;
  const when = scope.present_s === undefined ? "on average" : "while recorded";
  const cores = scope.cpu_s !== null && duration ? fixed(scope.cpu_s / duration, 2) : "n/a";
  return figures([
    ["Samples", whole(scope.samples)],
    ["CPU cores", cores, when],
    ["In GC", scope.inGc],
  ]);
}

/** @param {Scope} scope */
function jitFigures({ jitVerdict, exits, invalidations }) {
  return figures([
    ["In JIT code", percent(jitVerdict.jit_samples, jitVerdict.samples)],
    exits.total,
    ["Invalidations", marked(invalidations.mark, invalidations.total)],
  ]);
}

/** @param {Scope} scope */
export function overview(scope) {
  const processes = processesOf(scope);
  if (processes.length === 0) return [...alerts(scope, []), card("No Ruby process was traced")];
  const { samples } = splitOf(processes);
  const brief = (/** @type {string} */ view) => onward(view, "All");
  return [
    ...alerts(scope, processes),
    findingsCard(scope),
    div(
      "pair",
      answer("What is slow?", scope.slowVerdict, cpuFigures(scope)),
      answer("Is the JIT doing its job?", scope.jitVerdict, jitFigures(scope)),
    ),
    scope.samples > 0 &&
      card(
        "Where CPU time went",
        legend(samples, scope, scope.measures[0]),
        splitBar(samples),
        timeline(scope),
      ),
    div(
      "pair",
      card("Hot methods", brief("methods"), hotTable(scope, "methods", BRIEF)),
      card(
        scope.exits.ranks ? "Top exit sites" : "Exit sites seen, not ranked",
        brief("exits"),
        exitSiteTable(scope, BRIEF),
      ),
      card("Time by gem", brief("methods"), gemTable(scope, BRIEF)),
      card("Time by entry point", brief("methods"), entryPointTable(scope, BRIEF)),
      nativeTimeCard(scope),
    ),
  ];
}
