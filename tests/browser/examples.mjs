// Made-up recordings for the cases that the stored ones lack.
import { madeUp } from "./recordings.mjs";

const SECOND = 1e9;
const IO = 3;
const MARKUP = `</script><script>alert(1)</script><!--<img src=x onerror=alert(2)>]]>"'&amp;;`;

/** A name for each role: its bytes for a recording, and the text that a view must show. */
export const HOSTILE = {
  /** @param {string} role */
  bytes(role) {
    const text = Buffer.from(`${role}${MARKUP}\n\x1b[2J\u2028\u202e\\ @DATA@ \u65e5`);
    return { hex: Buffer.concat([text, Buffer.from([0xff, 0])]).toString("hex") };
  },
  /** @param {string} role */
  shown(role) {
    return `${role}${MARKUP}\\n\\x1B[2J\\u2028\\u202E\\ @DATA@ \u65e5\\xFF\\x00`;
  },
};

/** Two processes, of which the first has a hostile name wherever one can stand. */
export function hostileRecording() {
  const { bytes } = HOSTILE;
  const strings = ["method", "path", "insn", "class", "counter"].map(bytes);
  const at = { thread: 1, stack: 2 };
  return madeUp([
    {
      event: "start",
      rate_hz: 99,
      wall: true,
      wait_kinds: true,
      slow_ns: SECOND / 2,
      host: bytes("host"),
      compiles: bytes("filter"),
    },
    {
      event: "process",
      id: 1,
      pid: 7,
      ruby: "3.4.8",
      container_name: bytes("container"),
      has_endpoints: true,
    },
    { event: "process", id: 2, pid: 8, ruby: "3.4.8" },
    { event: "title", process: 1, title: bytes("title") },
    { event: "jit", process: 1, name: "yjit", built_in: true },
    { event: "jit", process: 2, built_in: true },
    { event: "exit_counting", process: 1, counting: true },
    { event: "invalidation_counting", process: 1 },
    { event: "compile_recording", process: 1 },
    {
      event: "thread",
      id: 1,
      process: 1,
      tid: 7,
      name: bytes("thread"),
      endpoint: bytes("endpoint"),
    },
    { event: "thread", id: 2, process: 2, tid: 8, name: "main" },
    ...strings.map((text, i) => ({ event: "string", id: i + 1, bytes: text })),
    { event: "frame", id: 1, label: 1, path: 2, line: 4, first_line: 3 },
    { event: "stack", id: 1, frame: 1 },
    { event: "stack", id: 2, caller: 1, frame: 1 },
    { event: "clock", elapsed_ns: SECOND },
    { event: "samples", ...at, count: 60 },
    { event: "samples", thread: 2, stack: 1, place: 1, count: 40 },
    { event: "waits", ...at, wait: IO, ns: SECOND },
    { event: "moment", ...at, at_ns: SECOND / 2, gvl_waiters: 30 },
    { event: "request", ...at, until_ns: SECOND, ns: SECOND, is_slow: true },
    { event: "request_step", ...at, ns: SECOND, is_wait: true, state: IO },
    { event: "exits", ...at, insn: 3, receiver: 4, count: 5 },
    { event: "dispatches", ...at, depth: 1, receiver: 4, call: 1, count: 20 },
    { event: "invalidations", ...at, count: 1 },
    { event: "compile", id: 1, ...at, insn: 3 },
    { event: "stats_reading", process: 1 },
    { event: "stat", process: 1, name: 5, value: 1 },
    { event: "notice", process: 1, message: bytes("notice") },
    { event: "crash", process: 1, signal: 11, ...at },
    { event: "end", bpf_cpu_ns: -1 },
  ]);
}

/**
 * One process with one stack, `depth` frames deep.
 * @param {object[]} events What happens in its one second.
 * @param {{jit?: string, depth?: number, ends?: boolean}} [shape]
 */
export function oneStack(events, { jit = "yjit", depth = 1, ends = true } = {}) {
  return madeUp([
    { event: "start", rate_hz: 100, exits: "auto" },
    { event: "process", id: 1, pid: 7, ruby: "3.4.8" },
    { event: "jit", process: 1, name: jit, built_in: true },
    { event: "thread", id: 1, process: 1, tid: 7, name: "main" },
    { event: "string", id: 1, bytes: "Cart#total" },
    { event: "frame", id: 1, label: 1 },
    ...Array.from({ length: depth }, (_, i) => ({
      event: "stack",
      id: i + 1,
      caller: i,
      frame: 1,
    })),
    { event: "clock", elapsed_ns: SECOND },
    ...events.map((event) => ({ thread: 1, stack: depth, ...event })),
    ...(ends ? [{ event: "end", bpf_cpu_ns: -1 }] : []),
  ]);
}
