// The data that html.c writes into the page. Every string in it is printable, and none is trusted.

/**
 * @template Row
 * @typedef {{rows: Row[], leftOut: number}} Rows
 */

/** @typedef {{name: string, location: string}} Code */
/** @typedef {Code & {count: number}} CountedCode */
/**
 * @typedef {CountedCode & {insn: string, interval: ?string, operands: ?string, cause: string,
 *   advice: ?string}} ExitSite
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
 * @property {boolean} wall
 * @property {boolean} names_hosts It is a merge of several.
 * @property {Source} source The one that the flamegraph starts with.
 * @property {number[]} span_ends_s
 * @property {string[]} caveats
 * @property {{pid: ?number, host?: ?string, message: string}[]} notices
 * @property {number} notices_left_out
 * @property {{kind: string, error: ?string, binary: ?string}[]} [failures]
 * @property {number} [failures_left_out]
 * @property {?{user_cpu_s: number, bpf_cpu_s: ?number, trap_cpu_s: ?number,
 *   max_rss_bytes: number}} tracer
 */

/** @typedef {"cpu" | "wall" | "exits"} Source */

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
 * @property {string} group Its container in words, or "host".
 * @property {number[]} samples By place.
 * @property {boolean} hides_gc Its samples in the GC count as native.
 * @property {number} waiting_s
 * @property {?Crash} crash
 */

/**
 * @typedef {object} Exits
 * @property {"none" | "exact" | "estimate" | "bound"} trust Of the sites and other returns.
 * @property {boolean} estimated There is a total, though not every exit was seen.
 * @property {number} atSites What the sites are shares of.
 * @property {string} sentence
 * @property {?string} interval At 95%, in words.
 * @property {boolean} ranks Whether the sites can be compared.
 * @property {boolean} fromVm The total is the VM's own count.
 * @property {?string} cost
 * @property {number[]} kinds Side exits, stub exits, exception returns and unclassified.
 * @property {Rows<ExitSite>} sites
 * @property {Rows<{name: string, count: number}>} insns
 */

/**
 * @typedef {object} Stats
 * @property {?string} reason Why there are none.
 * @property {boolean} atExit
 * @property {boolean} wasReset
 * @property {number} processes Those that were read.
 * @property {{name: string, value: number, change: ?number}[]} counters
 * @property {{name: string, text: string, reason: ?string}[]} derived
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
 * @property {?number} total
 * @property {?string} reason Why there is no total, or why it is a lower bound.
 * @property {Rows<{kind: string, meaning: string, count: number, stack: string[],
 *   framesLeftOut: number}>} causes
 */

/** @typedef {{tone: "good" | "warn" | "unknown", headline: string, detail: string}} Verdict */

/**
 * @typedef {object} Scope A choice of processes.
 * @property {"all" | "host" | "container" | "process"} kind
 * @property {string} name
 * @property {number[]} processes Their ids.
 * @property {?number} cpu_s
 * @property {number} [present_s] For a part of a merge: how long any of them was recorded.
 * @property {?string} warning
 * @property {Verdict} slowVerdict
 * @property {Verdict & {samples: number, jit_samples: number}} jitVerdict
 * @property {number[][]} timeline For each span, the samples by place and then the exits seen.
 * @property {Rows<{name: string, self: number, total: number}>} gems
 * @property {Rows<CountedCode>} entryPoints
 * @property {Rows<CountedCode>} interpreted
 * @property {Rows<Code & {wait: string, seconds: number}>} waits
 * @property {Exits} exits
 * @property {Rows<CountedCode & {call: ?string, self: number, receivers: string}>} dispatches
 * @property {?string} unrankedDispatches In words, if some sites have too few samples.
 * @property {Invalidations} invalidations
 * @property {Stats} stats
 * @property {?Compiles} compiles
 */

/**
 * @typedef {object} StackData
 * @property {number[]} tree Pairs, from stack 1 on: how far back its caller is, and its line.
 * @property {number[]} counts Fours: thread, stack, share and amount.
 * @property {number[]} lines Pairs: method, and line number or 0.
 * @property {[name: string, path: number, firstLine: number][]} methods
 * @property {string[]} paths
 * @property {[process: number, name: string][]} threads
 */

/** @type {{recording: Recording, processes: Process[], scopes: Scope[], stacks: StackData}} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Scope} scope */
export function processesOf(scope) {
  const ids = new Set(scope.processes);
  return report.processes.filter((process) => ids.has(process.id));
}
