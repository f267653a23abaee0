// Values as a model reads them: whole, and in few characters.
import { type InspectOptions, inspect } from "node:util";
import { outlineLines } from "../../code/outline.js";
import { isPlainObject } from "../../core/values.js";
import type { Declaration, Diagnostic, Match } from "../../sdk/code/contract.js";
import type { Fork } from "../../sdk/fork/contract.js";
import { isFork } from "../../sdk/fork/handles.js";
import { printerOf } from "../../sdk/printers.js";
import type { GrepMatch } from "../../sdk/search/contract.js";
import type { CommandResult } from "../../sdk/shell/contract.js";
import { quietIfOver } from "../../sdk/shell/noise.js";
import { note } from "./channel.js";
import { forkSummary } from "./format-forks.js";

export const whole: InspectOptions = {
  depth: Infinity,
  maxArrayLength: Infinity,
  maxStringLength: Infinity,
  breakLength: Infinity,
  compact: true,
};
const missingAwait =
  "The output holds a Promise, so an await is missing. For an array of them, use await Promise.all(…).";

/** Whether JSON says all there is to say of the value, and whether it holds a command's result or forks. It also looks for promises. */
function survey(root: unknown): { isJson: boolean; hasCommand: boolean; forks: Fork[] } {
  const forks: Fork[] = [];
  const path = new Set<object>();
  const seen = new Set<object>();
  let fits = true;
  let hasCommand = false;
  const visit = (value: unknown): void => {
    if (typeof value !== "object" || value === null) {
      if (typeof value !== "string" && typeof value !== "boolean" && value !== null && !Number.isFinite(value))
        fits = false;
      return;
    }
    if (value instanceof Promise) note(missingAwait);
    if (path.has(value) || !(Array.isArray(value) || isPlainObject(value))) fits = false;
    // Such as a tool's result with content beside its data.
    if (Object.hasOwn(value, inspect.custom)) fits = false;
    if (seen.has(value) || ArrayBuffer.isView(value)) return;
    seen.add(value);
    if (isFork(value)) forks.push(value);
    hasCommand ||= isCommand(value);
    path.add(value);
    for (const inner of Array.isArray(value)
      ? value
      : value instanceof Map || value instanceof Set
        ? value.values()
        : Object.values(value))
      visit(inner);
    path.delete(value);
  };
  visit(root);
  return { isJson: fits, hasCommand, forks };
}

const hasKeys = (value: unknown, keys: RegExp): boolean =>
  typeof value === "object" && value !== null && keys.test(Object.keys(value).join());
const isMatch = (value: unknown): value is GrepMatch =>
  hasKeys(value, /^file,line,(endLine,)?content(,before,after)?$/);
const isDeclaration = (value: unknown): value is Declaration =>
  hasKeys(value, /^file,line,endLine,name,kind,signature,exported$/);
const isCommand = (value: unknown): value is CommandResult =>
  typeof value === "object" &&
  value !== null &&
  "exitCode" in value &&
  hasKeys(value, /^command,ok,stdout,stderr,exitCode,durationMs,timedOut,truncated$/);
const isMatchList = (value: unknown): value is GrepMatch[] =>
  Array.isArray(value) && value.length > 0 && value.every(isMatch);
const isOutline = (value: unknown): value is Declaration[] =>
  Array.isArray(value) && value.length > 0 && value.every(isDeclaration);

/** `code.find` and `code.diagnostics` can have several on one line, so each gets a row of its own. */
const isFinding = (value: unknown): value is Match | Diagnostic =>
  hasKeys(value, /^file,line,(endLine,text,vars,lists|column,severity,message(,code)?)$/);
const isFindingList = (value: unknown): value is (Match | Diagnostic)[] =>
  Array.isArray(value) && value.length > 0 && value.every(isFinding);
const findingLine = (found: Match | Diagnostic): string =>
  `${found.file}:${found.line}: ${"text" in found ? found.text : found.message}`;

function matchLines(matches: GrepMatch[]): string {
  const lines = new Map<string, string>();
  for (const { file, line, content, before = [], after = [] } of matches) {
    const matched = content.split("\n");
    for (const [index, text] of [...before, ...matched, ...after].entries()) {
      const number = line - before.length + index;
      const isMatched = number >= line && number < line + matched.length;
      if (isMatched) lines.set(`${file}:${number}`, `${file}:${number}: ${text}`);
      else if (!lines.has(`${file}:${number}`)) lines.set(`${file}:${number}`, `${file}-${number}- ${text}`);
    }
  }
  return [...lines.values()].join("\n");
}

/** Under the console's default limit, and under what the host reads by meaning. */
const streamChars = 200_000;

function commandText(result: CommandResult): string {
  const { exitCode } = result;
  const [stdout, stderr] = [quietIfOver(streamChars, result.stdout), quietIfOver(streamChars, result.stderr)];
  const parts = [stdout.trimEnd(), stderr.trim() && `[stderr] ${stderr.trimEnd()}`].filter(Boolean);
  return [...parts, ...(exitCode !== 0 || parts.length === 0 ? [`[exit code ${exitCode}]`] : [])].join("\n");
}

/** More than this are a table of data, and not a few things to read. */
const maxSections = 20;
const readsAsLines = (value: unknown): boolean =>
  printerOf(Array.isArray(value) ? value[0] : value) !== undefined ||
  isCommand(value) ||
  isFork(value) ||
  isMatchList(value) ||
  isOutline(value) ||
  isFindingList(value) ||
  (typeof value === "string" && /\n./.test(value));

/** An array, an object or a Map with files' texts, matches or commands' results: each as it is shown alone, after its key. */
function sections(value: unknown): string | undefined {
  if (typeof value !== "object" || value === null || Object.hasOwn(value, inspect.custom)) return undefined;
  if (!(value instanceof Map || Array.isArray(value) || isPlainObject(value))) return undefined;
  const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const items = entries.map(([, item]) => item);
  if (!items.some(readsAsLines) || (items.length > maxSections && !items.every(isCommand))) return undefined;
  return entries
    .map(([key, item]) => {
      const text = (readsAsLines(item) ? format(item) : asData(item)).replace(/\n$/, "");
      return `[${format(key)}]${/[\r\n]/.test(text) ? "\n" : " "}${text}`;
    })
    .join("\n");
}

/** Among other data, a command's result is shown without the fields that say nothing. */
function shortCommand(_: string, value: unknown): unknown {
  if (!isCommand(value)) return value;
  const { stdout, stderr, exitCode, timedOut, truncated } = value;
  return {
    stdout,
    stderr: stderr || undefined,
    exitCode,
    timedOut: timedOut || undefined,
    truncated: truncated || undefined,
  };
}

function asData(value: unknown): string {
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  const { isJson, hasCommand, forks } = survey(value);
  const summaries = forks.map(({ id }) => `\n${forkSummary(id)}`).join("");
  if (isJson) return JSON.stringify(value, hasCommand ? shortCommand : undefined) + summaries;
  // An error's stack is the transpiled script's, which means nothing to the reader.
  return inspect(value, whole).replace(/\n\s+at .*\d\)?(?=[\n ,]|$)/g, "") + summaries;
}

function forkText({ id, value }: Fork & { value?: unknown }): string {
  return value === undefined ? forkSummary(id) : `${format(value)}\n${forkSummary(id)}`;
}

export function format(value: unknown): string {
  if (typeof value === "string") {
    if (value.includes("[object Promise]")) note(missingAwait);
    if (value.includes("[object Object]"))
      note("The output has [object Object]: print the object itself, or one of its fields, such as stdout.");
    return value;
  }
  const items = Array.isArray(value) ? value : [value];
  const printer = printerOf(items[0]);
  if (printer && items.every((item) => printerOf(item) === printer)) return printer.print(items);
  if (isOutline(value)) return outlineLines(value);
  if (isMatchList(value)) return matchLines(value);
  if (isFindingList(value)) return value.map(findingLine).join("\n");
  if (isCommand(value)) return commandText(value);
  if (isFork(value)) return forkText(value);
  return sections(value) ?? asData(value);
}
