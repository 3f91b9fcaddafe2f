// The choice of what stacks are weighed by, and amounts of that in words.
import { counted, seconds } from "../../web/words.js";
import { address, go } from "../model/address.js";
import { report } from "../model/data.js";
import { segments } from "./cards.js";
/** @import { Measure } from "../model/data.js" */
/** @import { Selection } from "../model/selection.js" */

/** @param {Selection} selection */
export function chosenMeasure(selection) {
  return selection.measure(address.measure || report.recording.measure);
}

/** @param {Selection} selection */
export function measureSwitch(selection) {
  return segments(
    "Stacks",
    selection.measures.map(({ name, label, reason }) => [name, label, reason]),
    chosenMeasure(selection).name,
    (measure) => go({ measure }),
  );
}

/**
 * @param {Measure} measure
 * @param {number} amount
 */
export function amountInWords({ mark, unit, perSecond }, amount) {
  return mark + counted(amount, ...unit) + (perSecond ? ` (${seconds(amount / perSecond)})` : "");
}
