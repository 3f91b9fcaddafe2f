// The first screen: what is slow, and whether the JIT is doing its job.
import { element } from "../../web/dom.js";
import { counted, fixed, marked, percent, whole } from "../../web/words.js";
import { link } from "../model/address.js";
import { processesOf, report } from "../model/data.js";
import { sharesOf } from "../model/sums.js";
import { card, div, figures, remark, withCode } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { amountInWords } from "../parts/measures.js";
import { legend, splitBar } from "../parts/shares.js";
import { timeline } from "../parts/timeline.js";
import { endpointsCard } from "./endpoints.js";
import { exitSiteTable, ranksSites } from "./exits.js";
import { findingsCard, nativeTimeCard } from "./findings.js";
import { entryPointTable, gemTable, hotTable, ownLineTable } from "./methods.js";
import { slowRequestsCard } from "./requests.js";
import { waitingCard } from "./waits.js";
/** @import { Process, Scope, Verdict } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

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
  return link({ view }, { class: "onward" }, text);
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
    scope.warning && div("alert bad", ...withCode(scope.warning)),
    noted && div("alert", ...withCode(`${noted} `), onward("recording", "Details")),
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

/** @param {Selection} selection */
function timeCard(selection) {
  const { scope, cpu, samples } = selection;
  if (scope.samples === 0) return null;
  const shares = sharesOf(selection.leaves());
  return card(
    "Where CPU time went",
    element("span", { id: "selected", class: "aside" }, amountInWords(cpu, samples)),
    legend(shares, scope, cpu),
    splitBar(shares),
    timeline(selection),
  );
}

/** @param {Selection} selection */
export function overview(selection) {
  const { scope } = selection;
  const processes = processesOf(scope);
  if (processes.length === 0) return [...alerts(scope, []), card("No Ruby process was traced")];
  const brief = (/** @type {string} */ view) => onward(view, "All");
  const endpoints = endpointsCard(selection);
  const time = timeCard(selection);
  return [
    ...alerts(scope, processes),
    unfiltered(selection, findingsCard(scope)),
    endpoints,
    slowRequestsCard(selection),
    waitingCard(selection),
    endpoints && time,
    div(
      "pair",
      unfiltered(selection, answer("What is slow?", scope.slowVerdict, cpuFigures(scope))),
      unfiltered(
        selection,
        answer("Is the JIT doing its job?", scope.jitVerdict, jitFigures(scope)),
      ),
    ),
    !endpoints && time,
    div(
      "pair",
      endpoints && card("Lines of your code", brief("methods"), ownLineTable(selection, BRIEF)),
      card("Hot methods", brief("methods"), hotTable(selection, "methods", BRIEF)),
      card(
        ranksSites(selection) ? "Top exit sites" : "Exit sites seen, not ranked",
        brief("exits"),
        exitSiteTable(selection, BRIEF),
      ),
      card("Time by gem", brief("methods"), gemTable(selection, BRIEF)),
      !endpoints &&
        unfiltered(
          selection,
          card("Time by entry point", brief("methods"), entryPointTable(scope, BRIEF)),
        ),
      nativeTimeCard(selection),
    ),
  ];
}
