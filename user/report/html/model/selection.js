// The counts that the page's filters leave: of some processes, one endpoint and a range of time.
import { sum } from "../../web/words.js";
import { report, shareNamed } from "./data.js";
import { isEverything, rangeBetween } from "./spans.js";
import { accumulate, forest } from "./stacks.js";
/** @import { Address } from "./address.js" */
/** @import { Measure, Scope } from "./data.js" */
/** @import { Range } from "./spans.js" */
/** @import { Leaf, Weights } from "./stacks.js" */

/** @typedef {{scope: Scope, endpoint: ?string, range: ?Range, appOnly: boolean}} Filters */

export const NO_ENDPOINT = "(no endpoint)";

/** Where a count has each of its labels, in `report.counts.numbers`. Its amounts follow. */
const [THREAD, STACK, APP_STACK, ABOVE_OWN, WHOLE_STACK, GEM, ROW, AMOUNTS, LABELS] =
  Array(9).keys();

/** What names each scope in the address. Processes of a merge can share a name. */
export const SCOPE_IDS = report.scopes.map(({ kind, name }, index) => {
  const twins = report.scopes.slice(0, index).filter((it) => it.kind === kind && it.name === name);
  return index === 0 ? "" : `${kind}${twins.length ? twins.length + 1 : ""}:${name}`;
});

/** @param {number} thread */
export function endpointOf(thread) {
  return report.counts.threads[thread][2] || NO_ENDPOINT;
}

/**
 * @param {Address} address
 * @returns {{filters: Filters, missing: string[]}} What it names in vain is not filtered by.
 */
export function filtersIn({ scope, endpoint, from, to, app }) {
  const index = SCOPE_IDS.indexOf(scope);
  const isKnown = report.counts.threads.some((_, thread) => endpointOf(thread) === endpoint);
  const range = rangeBetween(Number(from), to ? Number(to) : Infinity);
  const missing = [
    index < 0 ? "processes" : "",
    endpoint && !isKnown ? "endpoint" : "",
    (from || to) && !range ? "time" : "",
  ];
  const filters = {
    scope: report.scopes[Math.max(index, 0)],
    endpoint: isKnown ? endpoint : null,
    range: range && !isEverything(range) ? range : null,
    appOnly: app !== "" || report.recording.is_app_only,
  };
  return { filters, missing: missing.filter(Boolean) };
}

/** @param {{parts: Measure["parts"]}} measure */
function partsByColumn({ parts }) {
  /** @type {(Measure["parts"][0] | undefined)[]} */
  const byColumn = [];
  for (const part of parts) byColumn[part.column] = part;
  return byColumn;
}

export class Selection {
  /** @param {Filters} filters */
  constructor(filters) {
    const { scope, endpoint, range, appOnly } = filters;
    const members = new Set(scope.processes);
    this.filters = filters;
    this.scope = scope;
    this.endpoint = endpoint;
    this.range = range;
    this.appOnly = appOnly;
    /** Whether it is less than its scope, whose figures then do not apply to it. */
    this.isNarrowed = endpoint !== null || range !== null;
    /** @type {Measure[]} */
    this.measures = scope.measures.map((it) => (this.isNarrowed ? { ...it, ...it.narrowed } : it));
    this.cpu = this.measures[0];
    this.hasThread = report.counts.threads.map(
      ([process], i) => members.has(process) && (endpoint === null || endpoint === endpointOf(i)),
    );
    /** @type {Map<Measure, Leaf[]>} */
    this.found = new Map();
  }

  /** @param {Partial<Filters>} changes */
  with(changes) {
    const keys = /** @type {(keyof Filters)[]} */ (Object.keys(changes));
    const isSame = keys.every((key) => changes[key] === this.filters[key]);
    return isSame ? this : new Selection({ ...this.filters, ...changes });
  }

  /** @param {string} name Of a measure. If the scope lacks that, it is the first. */
  measure(name) {
    return this.measures.find((it) => it.name === name && !it.reason) ?? this.cpu;
  }

  /** @returns {Leaf[]} One for each of its counts of a measure. */
  leaves(measure = this.cpu) {
    let leaves = this.found.get(measure);
    if (leaves) return leaves;
    this.found.set(measure, (leaves = []));
    const { numbers } = report.counts;
    const parts = partsByColumn(measure);
    const { first, last } = this.range ?? { first: 0, last: Infinity };
    for (let at = 0, end = 0; at < numbers.length; at = end) {
      end = at + LABELS + 3 * numbers[at + AMOUNTS];
      if (!this.hasThread[numbers[at + THREAD]]) continue;
      let [amount, share] = [0, 0];
      for (let i = at + LABELS; i < end; i += 3) {
        const part = parts[numbers[i + 1]];
        if (!part || numbers[i] < first || numbers[i] > last) continue;
        amount += numbers[i + 2] * part.scale;
        share = part.share;
      }
      const stack = numbers[at + (this.appOnly ? APP_STACK : STACK)];
      if (amount > 0) leaves.push({ at, thread: numbers[at + THREAD], stack, share, amount });
    }
    return leaves;
  }

  /**
   * Goes over its amounts of a measure in every span, whatever its range.
   * @param {Measure} measure
   * @param {(leaf: Omit<Leaf, "stack">, span: number) => void} visit
   */
  eachInTime(measure, visit) {
    const { numbers } = report.counts;
    const parts = partsByColumn(measure.narrowed);
    for (let at = 0, end = 0; at < numbers.length; at = end) {
      const thread = numbers[at + THREAD];
      end = at + LABELS + 3 * numbers[at + AMOUNTS];
      if (!this.hasThread[thread]) continue;
      for (let i = at + LABELS; i < end; i += 3) {
        const part = parts[numbers[i + 1]];
        if (part) {
          visit({ at, thread, share: part.share, amount: numbers[i + 2] * part.scale }, numbers[i]);
        }
      }
    }
  }

  /**
   * @param {Measure} measure
   * @returns {number[][]} By span and share, whatever its range.
   */
  overTime(measure) {
    const spans = report.recording.span_ends_s.map(() => report.shares.map(() => 0));
    this.eachInTime(measure, ({ share, amount }, span) => (spans[span][share] += amount));
    return spans;
  }

  /** @param {string} key Of a share. */
  samplesIn(key) {
    const wanted = shareNamed(key);
    return this.leaves().filter(({ share }) => share === wanted);
  }

  get samples() {
    return totalOf(this.leaves());
  }

  /** @returns {?{measure: Measure, leaves: Leaf[]}} Its waits in seconds, if recorded. */
  waits() {
    const waiting = shareNamed("waiting");
    const measure = this.measures.find(({ parts }) => parts.some((it) => it.share === waiting));
    if (!measure || measure.reason) return null;
    const leaves = this.leaves(measure)
      .filter(({ share }) => share === waiting)
      .map((leaf) => ({ ...leaf, amount: leaf.amount / measure.perSecond }));
    return { measure, leaves };
  }
}

/** @param {Leaf[]} leaves */
export function totalOf(leaves) {
  return sum(leaves.map(({ amount }) => amount));
}

/**
 * @param {Leaf[]} leaves
 * @returns {Weights}
 */
export function weigh(leaves) {
  const totals = new Float64Array(forest().caller.length);
  for (const { stack, amount } of leaves) totals[stack] += amount;
  return { leaves, totals: accumulate(totals) };
}

/**
 * @param {Leaf} leaf
 * @returns {number} The part of its stack, of the application alone, that ends in the
 *   application's code; 0 if none does.
 */
export function ownStackOf({ at }) {
  const { numbers } = report.counts;
  const { caller } = forest();
  let stack = numbers[at + APP_STACK];
  for (let above = numbers[at + ABOVE_OWN]; above > 0; above--) stack = caller[stack];
  return numbers[at + ABOVE_OWN] < 0 ? 0 : stack;
}

/** @param {Leaf} leaf Its stack, with no frame left out. */
export function wholeStackOf({ at }) {
  return report.counts.numbers[at + WHOLE_STACK] || report.counts.numbers[at + STACK];
}

/** @param {Leaf} leaf The gem that its time was spent in. */
export function gemOf({ at }) {
  return report.counts.numbers[at + GEM];
}

/** @param {Pick<Leaf, "at">} leaf Its exit site, wait, interpreted method or kind of native time; or -1. */
export function rowOf({ at }) {
  return report.counts.numbers[at + ROW] - 1;
}
