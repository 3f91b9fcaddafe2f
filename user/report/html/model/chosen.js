// The method or line that the address names, which the flamegraph marks and the callers are of.
import { address } from "./address.js";
import { report } from "./data.js";
import { captionsOf, codeOf, keyCount } from "./stacks.js";
/** @import { Code } from "./data.js" */
/** @import { Grain } from "./stacks.js" */

/** @typedef {{method: string, defined: string, line: string}} Choice */

/** @type {Choice} */
export const NO_CHOICE = { method: "", defined: "", line: "" };

/** @returns {Grain} */
export function chosenGrain() {
  return address.grain === "lines" ? "lines" : "methods";
}

/** @param {Grain} grain */
export function grainInAddress(grain) {
  return { grain: grain === "lines" ? grain : "" };
}

/**
 * @param {Code} code
 * @param {Grain} grain
 * @returns {Choice & {search: string}} The changes to the address.
 */
export function choiceOf({ name, location }, grain) {
  const place = grain === "lines" ? { line: location } : { defined: location };
  return { ...NO_CHOICE, method: name, ...place, search: "" };
}

/**
 * @param {Choice} choice
 * @returns {Code}
 */
export function codeIn({ method, defined, line }) {
  return { name: method, location: line || defined };
}

/**
 * @param {Choice} choice A C method may lack its mark, as in an exit site.
 * @param {Grain} grain
 * @returns {boolean[]} By key.
 */
export function keysOf({ method, defined, line }, grain) {
  const { lines, methods } = report.stacks;
  const keys = new Array(keyCount(grain)).fill(false);
  for (let key = 0; key < keyCount("lines"); key++) {
    const owner = lines[2 * key];
    if (methods[owner][0] !== method && captionsOf("methods", owner)[0] !== method) continue;
    if (defined && codeOf("methods", owner).location !== defined) continue;
    const { location } = codeOf("lines", key);
    if (line && location && location !== line) continue;
    keys[grain === "lines" ? key : owner] = true;
  }
  return keys;
}
