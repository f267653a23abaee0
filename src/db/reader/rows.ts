// Rows as they stream in, and the forms that values take in every database.

import { inMiB } from "../../core/limits.js";
import { attempt } from "../../core/trace.js";
import { dbLimits } from "../limits.js";
import type { Question, Rows } from "../messages.js";

/** Gives a number if that is exact, and else a bigint. */
export function exactInteger(value: bigint | string): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value);
}

const significantDigits = (number: string): string | undefined =>
  /[1-9](\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0];

function isRounded(number: string): boolean {
  if (/^\d+$/.test(number)) return !Number.isSafeInteger(Number(number));
  return significantDigits(number) !== significantDigits(String(Number(number)));
}

/** Whether JSON.parse would change one of the numbers in this JSON. */
function hasInexactNumber(json: string): boolean {
  // Without its escapes, a string ends at the next quote.
  for (const [, number] of json.replace(/\\./g, "").matchAll(/"[^"]*"|(\d[\d.e+-]*)/gi)) {
    if (number && isRounded(number)) return true;
  }
  return false;
}

const valueOverhead = 8;

function sizeOf(value: unknown): number {
  if (typeof value === "string") return valueOverhead + Buffer.byteLength(value);
  if (value instanceof Uint8Array) return valueOverhead + value.length;
  if (typeof value !== "object" || value === null) return valueOverhead;
  return Object.entries(value).reduce((sum, [key, member]) => sum + key.length + sizeOf(member), valueOverhead);
}

export class RowCollector {
  readonly rows: Rows = { columns: [], values: [], truncated: false, notes: [] };
  readonly maxRows: number;
  #bytes = 0;

  constructor(private readonly question: Question) {
    this.maxRows = question.kind === "query" ? question.maxRows : Infinity;
  }

  /** False once there is no room for `row`. The driver then stops reading. */
  add(row: unknown[]): boolean {
    const { values, truncated } = this.rows;
    if (truncated) return false;
    if (values.length >= this.maxRows) return this.#cut("and there are more. Aggregate in SQL, or pass { maxRows }.");
    this.#bytes += sizeOf(row);
    if (this.#bytes > dbLimits.resultBytes) {
      return this.#cut(`because the limit for a result is ${inMiB(dbLimits.resultBytes)}. Select less at once.`);
    }
    values.push(row);
    return true;
  }

  #cut(why: string): false {
    this.rows.truncated = true;
    this.note(`db.${this.question.kind} stopped at row ${this.rows.values.length}, ${why}`);
    return false;
  }

  note(text: string): void {
    if (!this.rows.notes.includes(text)) this.rows.notes.push(text);
  }

  /** The value of a JSON column. */
  json(text: string): unknown {
    if (!hasInexactNumber(text)) {
      // MariaDB accepts some JSON that JavaScript does not. That stays text.
      const parsed = attempt("parsing a JSON column", () => JSON.parse(text));
      return parsed === undefined ? text : parsed;
    }
    this.note(
      "db.query left JSON that has an integer past 2^53 or a long decimal as text, because JSON.parse would round it.",
    );
    return text;
  }
}
