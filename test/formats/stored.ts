// What the tests of stored formats share.
import { expect } from "vitest";
import { runCli } from "../support/fixtures.js";

const prefixBytes = 8;

/** A frame is the lengths of its head and its body, then each of them. Bodies are kept byte for byte. */
export function rewriteHeads(journal, rewrite) {
  const parts = [];
  let start = 0;
  while (start < journal.length) {
    const bodyStart = start + prefixBytes + journal.readUInt32LE(start);
    const end = bodyStart + journal.readUInt32LE(start + 4);
    const head = Buffer.from(rewrite(journal.toString("utf8", start + prefixBytes, bodyStart)));
    const prefix = Buffer.from(journal.subarray(start, start + prefixBytes));
    prefix.writeUInt32LE(head.length);
    parts.push(prefix, head, journal.subarray(bodyStart, end));
    start = end;
  }
  return Buffer.concat(parts);
}

/** What a command prints, which must succeed. */
export function cliOutput(root, ...args) {
  const { status, stdout, stderr } = runCli(args, { cwd: root });
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** A `tree` with some entries replaced. Null removes one. */
export function withEntries(entries, replacements) {
  return Object.fromEntries(Object.entries({ ...entries, ...replacements }).filter(([, entry]) => entry !== null));
}
