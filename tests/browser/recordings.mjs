// Runs rbloupe on the stored recordings, and on made-up ones.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const RBLOUPE = process.env.RBLOUPE ?? join(CHECKOUT, "build/rbloupe");

const scratch = mkdtempSync(join(tmpdir(), "rbloupe-browser-"));
let fileCount = 0;
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** @param {string} extension With its dot. */
export function scratchFile(extension) {
  return join(scratch, `${++fileCount}${extension}`);
}

/** @param {string} name A folder of tests/replay. */
export function stored(name) {
  return join(CHECKOUT, "tests/replay", name, "recording.rbl");
}

/**
 * @param {object[]} events As docs/reference/recordings.md has them.
 * @returns {string} The path of a recording in JSON Lines.
 */
export function madeUp(events) {
  const path = scratchFile(".jsonl");
  writeFileSync(path, events.map((event) => `${JSON.stringify(event)}\n`).join(""));
  return path;
}

/**
 * @param {string} recording
 * @param {string[]} options
 * @returns {string} What `rbloupe report` prints.
 */
export function report(recording, ...options) {
  const settings = { encoding: "utf8", maxBuffer: Infinity, stdio: "pipe" };
  return execFileSync(RBLOUPE, ["report", recording, ...options], settings);
}

/**
 * @param {string} recording
 * @param {string} extension It picks the format, unless an option does.
 * @param {string[]} options
 * @returns {string} The path of the report.
 */
export function reportFile(recording, extension, ...options) {
  const path = scratchFile(extension);
  report(recording, "-o", path, ...options);
  return path;
}

/**
 * @param {string} recording
 * @param {string[]} options
 * @returns {{frames: string[], count: number}[]} The `collapsed` format, parsed.
 */
export function collapsed(recording, ...options) {
  const lines = report(recording, "--format", "collapsed", ...options)
    .split("\n")
    .slice(0, -1);
  return lines.map((line) => {
    const space = line.lastIndexOf(" ");
    return { frames: line.slice(0, space).split(";"), count: Number(line.slice(space)) };
  });
}

/** @param {{count: number}[]} stacks */
export function sum(stacks) {
  return stacks.reduce((total, stack) => total + stack.count, 0);
}
