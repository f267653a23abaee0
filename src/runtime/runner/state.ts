// `state` between runs. The host keeps only bytes, so none of it is ever revived there.

import { runInThisContext } from "node:vm";
import { parse, stringify } from "devalue";
import { inMiB, limits } from "../../core/limits.js";
import { exactReducers, exactRevivers } from "../../core/values.js";
import { printedBy, printerNamed, printerOf } from "../../sdk/printers.js";
import type { ReadText } from "../../sdk/read-texts.js";
import { runtimeOperations } from "../operations.js";
import { callSync, note } from "./channel.js";
import { isWorthReading, readTexts } from "./format-texts.js";
import { send } from "./write.js";

type State = Record<string, unknown>;
type Saved = [values: State, functions: [key: string, source: string][]];

/** The SDK's own values, and what was read, print in a later run as they did in this one. */
const reducers = {
  ...exactReducers,
  Printed: (value: unknown): unknown => {
    const printer = printerOf(value);
    return printer && [printer.name, { ...(value as object) }];
  },
  // As JSON, because a reducer that gave the text itself would be asked about it again.
  Read: (value: unknown): unknown => {
    const read = readTexts.find(value);
    return read && isWorthReading(read.text) && JSON.stringify({ text: read.text, name: read.name });
  },
};
const revivers = {
  ...exactRevivers,
  Printed: ([name, item]: [string, object]): object => {
    const printer = printerNamed(name);
    return printer ? printedBy(printer, item) : item;
  },
  Read: (json: string): string => {
    const read: ReadText = JSON.parse(json);
    if (!readTexts.find(read.text)) readTexts.add(read);
    return read.text;
  },
};

let state: State | undefined;
let savedText = "";
const revived = new WeakSet<object>();

/** Loaded on first use, so a script that leaves it alone pays nothing for it. */
export function getState(): State {
  if (state) return state;
  savedText = new TextDecoder().decode(callSync(runtimeOperations.loadState, {}).data);
  const [values, functions]: Saved = savedText ? parse(savedText, revivers) : [{}, []];
  for (const [key, source] of functions) {
    values[key] = runInThisContext(`"use strict";(${source})`);
    revived.add(values[key] as object);
  }
  state = values;
  return state;
}

export function setState(replacement: unknown): void {
  const own = getState();
  if (replacement === own) return;
  if (typeof replacement !== "object" || replacement === null)
    throw new TypeError("state must be an object. Set a key of it instead.");
  for (const key of Object.keys(own)) delete own[key];
  Object.assign(own, replacement);
}

/** Takes the functions out of `values`, and returns the sources of those that can be kept. */
function takeFunctions(values: State): Saved[1] {
  const functions = Object.entries(values).filter(
    (entry): entry is [string, () => unknown] => typeof entry[1] === "function",
  );
  const sourceOf = (value: unknown): string => Function.prototype.toString.call(value);
  const fresh = functions.filter(([, value]) => !revived.has(value));
  const sources = fresh.map(([, value]) => sourceOf(value));
  // For each source, the host says why it cannot be kept, or gives null.
  const problems = sources.length > 0 ? callSync(runtimeOperations.checkState, { sources }) : [];
  const kept: Saved[1] = [];
  for (const entry of functions) {
    const [key, value] = entry;
    const problem = problems[fresh.indexOf(entry)];
    delete values[key];
    if (problem) note(`state.${key} was not kept: ${problem}.`);
    else kept.push([key, sourceOf(value)]);
  }
  return kept;
}

function whyNot(error: unknown): string {
  const { value, path = "", message } = error as { value?: unknown; path?: string; message: string };
  if (value === undefined) return message;
  const kind = typeof value === "object" ? (value?.constructor?.name ?? "object") : typeof value;
  return `it ${path ? `holds at ${path}` : "is"} a ${kind}${kind === "Promise" ? ", so an await is missing" : ", which is not plain data"}`;
}

/** Drops the keys that cannot be kept, and the largest while the rest is too much. */
function dropUnfit(values: State): void {
  const sizes: [string, number][] = [];
  const itself = { State: (value: unknown) => value === values && [], ...reducers };
  for (const key of Reflect.ownKeys(values) as string[]) {
    try {
      if (typeof key !== "string") throw new Error("its key is a symbol");
      sizes.push([key, Buffer.byteLength(stringify(values[key], itself)) + Buffer.byteLength(key) + 16]);
    } catch (error) {
      note(`state.${String(key)} was not kept: ${whyNot(error)}.`);
      delete values[key];
    }
  }
  let total = 0;
  for (const [key, size] of sizes.sort(([, a], [, b]) => a - b)) {
    total += size;
    if (total < limits.stateBytes * 0.99) continue;
    note(
      `state.${key} was not kept: the limit for all of state is ${inMiB(limits.stateBytes)}. Keep large data in a file in tmp.`,
    );
    delete values[key];
  }
}

export function saveState(): void {
  if (!state) return;
  const saved: Saved = [state, takeFunctions(state)];
  const serialize = (): string | undefined => {
    try {
      const text = stringify(saved, reducers);
      return Buffer.byteLength(text) <= limits.stateBytes ? text : undefined;
    } catch {
      // dropUnfit finds the key that is at fault, and names it.
      return undefined;
    }
  };
  let text = serialize();
  if (text === undefined) dropUnfit(state);
  text ??= serialize();
  if (Object.keys(state).length + saved[1].length === 0) text = "";
  if (text === undefined)
    note(`state was not kept: it is not plain data within ${inMiB(limits.stateBytes)}. The earlier state stands.`);
  // JSON's escapes keep a lone surrogate, which UTF-8 cannot hold.
  else if (text !== savedText)
    send({ type: "state" }, Buffer.from(text.replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1))));
}
