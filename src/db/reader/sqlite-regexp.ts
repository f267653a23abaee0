// SQLite has the operator REGEXP, and leaves its function to the application. A pattern that backtracks without end
// holds only the reader, which the host ends as it does for any endless query.
import { asBuffer } from "../../core/frames.js";
import { badSql } from "./refusals.js";
import type { Database } from "./sqlite-file.js";

const ignoreCase = "(?i)";

function compile(pattern: string): RegExp {
  const isCaseless = pattern.startsWith(ignoreCase);
  // Other dialects let any sign be escaped, as in `\-` and `\@`. With the flag u, JavaScript does not.
  const source = pattern
    .slice(isCaseless ? ignoreCase.length : 0)
    .replace(/\\([ -/:-@[-`{-~])/g, (_, sign: string) => `\\x${sign.charCodeAt(0).toString(16)}`);
  try {
    return new RegExp(source, isCaseless ? "iu" : "u");
  } catch (error) {
    const reason = (error as Error).message.split(": ").at(-1);
    throw badSql(`REGEXP cannot use ${JSON.stringify(pattern)}: ${reason}.`, "Write the pattern as in JavaScript.");
  }
}

const textOf = (value: unknown): string => String(value instanceof Uint8Array ? asBuffer(value) : value);

export function defineRegexp(database: Database): void {
  let last: { pattern: string; compiled: RegExp } | undefined;
  database.function("regexp", { deterministic: true, useBigIntArguments: true }, (given: unknown, value: unknown) => {
    if (given === null || value === null) return null;
    const pattern = textOf(given);
    if (last?.pattern !== pattern) last = { pattern, compiled: compile(pattern) };
    return BigInt(last.compiled.test(textOf(value)));
  });
}
