// What the model did in one task, as figures and as a transcript.
import { sum, tally } from "../test/first-try/lists.mjs";
import { section } from "./view.mjs";

const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export class Log {
  #turns = 0;
  #tools = [];
  #results = [];

  /** `write` is given each part of the transcript as it happens. */
  constructor(write) {
    this.note = (title, text) => write(`${section(title, text)}\n\n`);
  }

  /** `reply` is a text, or a list of `{ tool, input }`. */
  turn(reply) {
    this.#turns++;
    if (typeof reply === "string") return this.note(`Turn ${this.#turns}: message`, reply);
    for (const { tool, input } of reply) {
      this.#tools.push(tool);
      const args = Object.entries(input).map(([name, value]) => `${name}: ${shown(value)}`);
      this.note(`Turn ${this.#turns}: ${tool}`, args.join("\n"));
    }
  }

  result(text, isAfterChange) {
    const bytes = Buffer.byteLength(text);
    this.#results.push({ bytes, isAfterChange });
    this.note(`Result, ${bytes} bytes${isAfterChange ? ", from the first change on" : ""}`, text);
  }

  figures() {
    const bytesOf = (results) => sum(results.map(({ bytes }) => bytes));
    return {
      turns: this.#turns,
      bytesRead: bytesOf(this.#results),
      bytesReadFromChange: bytesOf(this.#results.filter(({ isAfterChange }) => isAfterChange)),
      tools: tally(this.#tools),
    };
  }
}
