// The columns that say which process a row is about.
import { report } from "../model/data.js";
import { numberColumn, textColumn } from "./table.js";
/** @import { Column } from "./table.js" */

/**
 * @template {{pid: ?number, host?: ?string}} Row
 * @returns {Column<Row>[]}
 */
export function pidColumns() {
  const pid = numberColumn("PID", (/** @type {Row} */ row) => row.pid, String);
  const host = textColumn("Host", (/** @type {Row} */ row) => row.host ?? "");
  return report.recording.names_hosts ? [pid, host] : [pid];
}
