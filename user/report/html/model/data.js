// The data that html.c writes into the page. Every string in it is printable, and none is trusted.
import { byId } from "../../web/dom.js";

/**
 * @template Row
 * @typedef {{rows: Row[], leftOut: number}} Rows
 */

/** @typedef {[name: string, value: string, remark?: ?string]} Figure */
/** @typedef {{name: string, location: string}} Code */
/** @typedef {Code & {count: number}} CountedCode */
/**
 * @typedef {CountedCode & {insn: string, interval: ?string, operands: ?string, cause: string,
 *   advice: ?string, cost: ?number}} ExitSite Its cost is in samples.
 */
/**
 * @typedef {{cost: string, whole: string, interval: string, line: ?Code, text: string,
 *   advice: ?string}} Finding Its cost is a share of the `whole`.
 */
/** @typedef {[from: number, length: number, stack: number, appStack: number, state: string]} Step */

/**
 * @typedef {object} SlowRequest Its times are in seconds.
 * @property {number} thread
 * @property {number} start
 * @property {number} length The time that its steps are in.
 * @property {number} duration
 * @property {string} took That in words.
 * @property {?number} cpu
 * @property {?Code} line The one with most of its time.
 * @property {?string} state What it mostly did there.
 * @property {Step[]} steps
 */

/**
 * @typedef {object} Recording The keys of the `json` format, and a few more.
 * @property {string} description
 * @property {?string} target
 * @property {?string} host
 * @property {?string} kernel
 * @property {?string} rbloupe
 * @property {?string} date
 * @property {number} duration_s
 * @property {?number} rate_hz
 * @property {boolean} names_hosts It is a merge of several.
 * @property {string} measure The one that the flamegraph starts with.
 * @property {number[]} span_ends_s
 * @property {?number} unix_ms When it began.
 * @property {boolean} is_app_only It has no other stacks.
 * @property {string[]} caveats
 * @property {{pid: ?number, host?: ?string, message: string}[]} notices
 * @property {number} notices_left_out
 * @property {{kind: string, error: ?string, binary: ?string}[]} [failures]
 * @property {number} [failures_left_out]
 * @property {?{user_cpu_s: number, bpf_cpu_s: ?number, trap_cpu_s: ?number,
 *   max_rss_bytes: number}} tracer
 */

/**
 * @typedef {object} Share Something that time or a count is split into, such as GC.
 * @property {string} key It names a colour in the style sheet.
 * @property {string} name
 * @property {?string} heading If the tables of processes have a column for it.
 */

/**
 * @typedef {object} Measure What stacks can be weighed by.
 * @property {string} name
 * @property {string} label
 * @property {?string} reason Why the scope lacks it.
 * @property {{column: number, share: number, scale: number}[]} parts The counts that it takes in.
 * @property {[one: string, many: string]} unit
 * @property {number} perSecond How many of the unit make a second; 0 if that is not known.
 * @property {string} mark It goes before each amount: see `marked`.
 * @property {?string} note It takes the place of the flamegraph's legend.
 * @property {Pick<Measure, "parts" | "mark" | "note">} narrowed For a part of the scope.
 * @property {?{axis: [one: string, many: string], qualifier: string}} chart Over time.
 */

/**
 * @typedef {object} Crash
 * @property {string} signal_name
 * @property {number} at_s
 * @property {?string} thread
 * @property {?boolean} in_compiler
 * @property {?{method: ?string, path: ?string, line: ?number}[]} stack
 */

/**
 * @typedef {object} Process
 * @property {number} id
 * @property {?number} pid
 * @property {?string} [host] In a merge of several.
 * @property {string} name
 * @property {?string} title
 * @property {?string} ruby
 * @property {string} jit "yjit", "zjit", "off", "none" or "n/a"
 * @property {?{pod?: string}} container
 * @property {{host: string, container: string}} groups The names of those that it belongs to.
 * @property {number[]} unknownShares Those whose samples are counted under another.
 * @property {?Crash} crash
 */

/**
 * @typedef {object} Exits
 * @property {string} measure The one that has their stacks.
 * @property {?string} mark Of the sites' counts: see `marked`.
 * @property {Figure} total
 * @property {Figure[]} others The returns to the interpreter that are outside the total.
 * @property {number} atSites What the sites are shares of.
 * @property {string} sentence
 * @property {boolean} ranks Whether the sites can be compared.
 * @property {?string} cost
 * @property {Rows<ExitSite>} sites
 * @property {Rows<{name: string, count: number}>} insns
 */

/**
 * @typedef {object} Stats
 * @property {?string} reason Why there are none.
 * @property {boolean} atExit
 * @property {boolean} wasReset
 * @property {number} processes Those that were read.
 * @property {{name: string, value: number, change: ?number, isLeading: boolean}[]} counters
 * @property {Figure[]} derived The remark says why one is not known.
 */

/**
 * @typedef {object} Compiles
 * @property {string} filter
 * @property {Rows<{pid: number, host: ?string, text: string}>} sentences
 * @property {Rows<CountedCode & {ns: ?number, failed: number, invalidated: ?number,
 *   bytes: ?number}>} methods
 * @property {Rows<Code & {seconds: number, trigger: string, insn: ?string, outcome: string,
 *   ns: ?number, invalidation: ?string}>} first
 */

/**
 * @typedef {object} Invalidations
 * @property {number} total
 * @property {?string} mark See `marked`.
 * @property {?string} reason Why there is no total, or why it is a lower bound.
 * @property {Rows<{kind: string, meaning: string, count: number, stack: string[],
 *   framesLeftOut: number}>} causes
 */

/** @typedef {{name: string, remark: ?string, cpu_s: ?number, exits: ?string}} Endpoint */

/** @typedef {{tone: "good" | "warn" | "unknown", headline: string, detail: string}} Verdict */

/**
 * @typedef {object} Scope A choice of processes.
 * @property {"all" | "host" | "container" | "process"} kind
 * @property {string} name
 * @property {number[]} processes Their ids.
 * @property {number} samples
 * @property {string} inGc Their share that was in the GC, in words.
 * @property {?number} cpu_s
 * @property {number} [present_s] For a part of a merge: how long any of them was recorded.
 * @property {?string} warning
 * @property {Verdict} slowVerdict
 * @property {Verdict & {samples: number, jit_samples: number}} jitVerdict
 * @property {Measure[]} measures The first is that of `samples`, and is never lacking.
 * @property {Endpoint[]} endpoints
 * @property {Rows<{name: string, self: number, total: number}>} gems
 * @property {Rows<CountedCode>} entryPoints
 * @property {?{rows: Finding[], none: string}} findings
 * @property {?{caveat: ?string}} nativeTime
 * @property {string[]} waitHints For a recording without waits.
 * @property {Rows<Code & {kind: string, gem: string, call: string, seconds: number,
 *   waits: ?number}>} waitLines
 * @property {Rows<Code & {endpoint: ?string, seconds: number}>} gvlHolders
 * @property {Rows<CountedCode & {class: ?string, interval: string, bytes: number}>} allocations
 * @property {Rows<CountedCode & {reason: string}>} interpreted
 * @property {Exits} exits
 * @property {Rows<CountedCode & {call: ?string, self: number, receivers: string}>} dispatches
 * @property {?string} unrankedDispatches In words, if some sites have too few samples.
 * @property {Invalidations} invalidations
 * @property {Stats} stats
 * @property {?Compiles} compiles
 */

/**
 * @typedef {object} MemoryUse Of one process, with the keys of the `json` format.
 * @property {number} id
 * @property {number} until
 * @property {number[][]} points Seconds, resident bytes, heap bytes and live objects.
 * @property {{resident_bytes: number, resident_change_bytes: ?number, heap_bytes: ?number,
 *   allocated_objects_per_s: ?number}} memory
 * @property {?Record<string, number>} gc
 * @property {string} [gc_reason]
 * @property {?Record<string, number>} gc_change
 */

/**
 * @typedef {object} StackData
 * @property {number[]} tree Pairs, from stack 1 on: how far back its caller is, and its line.
 * @property {number[]} lines Pairs: method, and line number or 0.
 * @property {[name: string, path: number, firstLine: number, ...captions: string[]][]} methods
 * @property {string[]} paths
 */

/**
 * @typedef {object} CountData
 * @property {number[]} numbers For each count, the labels that selection.js names, and then threes:
 *   span, column and amount.
 * @property {string[]} gems
 * @property {number[]} gemEntries Pairs: a stack, and the gem that its last method is in.
 * @property {[name: string, location: string, detail: string][]} rows
 * @property {[process: number, name: string, endpoint: string][]} threads
 */

/**
 * @type {{recording: Recording, shares: Share[], processes: Process[], scopes: Scope[],
 *   waitKinds: {key: string, name: string}[], counts: CountData, stacks: StackData,
 *   memory: MemoryUse[],
 *   slow: Rows<SlowRequest> & {reason: ?string, caveat: ?string, over: number}}}
 */
export const report = JSON.parse(byId("data").textContent);

/** @param {string} key */
export function shareNamed(key) {
  return report.shares.findIndex((share) => share.key === key);
}

/** @param {Scope} scope */
export function processesOf(scope) {
  const ids = new Set(scope.processes);
  return report.processes.filter((process) => ids.has(process.id));
}
