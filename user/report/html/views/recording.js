// How the recording was made, and what was lost or estimated.
import { element } from "../../web/dom.js";
import { counted, fixed, seconds } from "../../web/words.js";
import { report } from "../model/data.js";
import { card, figures, remark, withCode } from "../parts/cards.js";
import { unfiltered } from "../parts/filters.js";
import { pidColumns } from "../parts/pid_columns.js";
import { table, textColumn } from "../parts/table.js";
/** @import { Scope } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

/** @param {Scope} scope */
function trustCard({ exits, invalidations }) {
  const { caveats } = report.recording;
  const doubt = invalidations.mark === null ? "were not counted" : "are a lower bound";
  const lines = [
    ...(caveats.length ? caveats : ["Nothing was lost, and every sampled stack could be read."]),
    exits.sentence,
    exits.cost,
    invalidations.reason && `Invalidations ${doubt}: ${invalidations.reason}.`,
    "CPU times are estimated from samples: a share with few samples behind it is rough.",
  ];
  const items = lines.map((line) => line && element("li", {}, ...withCode(line)));
  return card("Lost or estimated", element("ul", { class: "notes" }, ...items));
}

function originCard() {
  const { target, host, kernel, date, duration_s, rate_hz, rbloupe } = report.recording;
  const list = figures([
    ["Target", target ?? "n/a"],
    ["Host", host ?? "n/a"],
    ["Kernel", kernel ?? "n/a"],
    ["Started", date ?? "n/a"],
    ["Duration", seconds(duration_s)],
    ["Rate", rate_hz ? `${rate_hz} Hz` : "n/a"],
    ["rbloupe", rbloupe ?? "n/a"],
  ]);
  list.classList.add("modest");
  return card("Recording", list);
}

function costCard() {
  const { tracer } = report.recording;
  return card(
    "The tracer's own cost",
    tracer
      ? figures([
          ["CPU in user space", seconds(tracer.user_cpu_s)],
          ["CPU in BPF", tracer.bpf_cpu_s === null ? "n/a" : seconds(tracer.bpf_cpu_s)],
          ["CPU in uprobe traps", tracer.trap_cpu_s === null ? "n/a" : seconds(tracer.trap_cpu_s)],
          ["Peak memory", `${fixed(tracer.max_rss_bytes / 1e6, 1)} MB`],
        ])
      : remark("n/a: the recording has no end."),
  );
}

/** @param {Selection} selection */
export function recordingView(selection) {
  const { notices, notices_left_out, failures = [], failures_left_out = 0 } = report.recording;
  return [
    unfiltered(selection, trustCard(selection.scope)),
    notices.length > 0 &&
      card(
        "Notices",
        table({ rows: notices, leftOut: notices_left_out }, [
          ...pidColumns(),
          textColumn("Message", (row) => row.message, "words"),
        ]),
      ),
    failures.length > 0 &&
      card(
        "Failures kept for replay",
        table(failures, [
          textColumn("Kind", (row) => row.kind),
          textColumn("Binary", (row) => row.binary, "words"),
          textColumn("Error", (row) => row.error, "words"),
        ]),
        failures_left_out > 0 &&
          remark(`${counted(failures_left_out, "other was", "others were")} not kept.`),
      ),
    originCard(),
    unfiltered(selection, costCard()),
  ];
}
