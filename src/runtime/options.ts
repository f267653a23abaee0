import * as z from "zod/mini";
import { CodeModeError, invalid } from "../core/errors.js";
import { defaults, inMiB, limits } from "../core/limits.js";
import {
  abortSignal,
  callback,
  check,
  flag,
  milliseconds,
  natural,
  optionsOf,
  positive,
  text,
  word,
} from "../core/validate.js";
import { hostOptionShape } from "./host-options.js";
import type { Options, RunOptions } from "./types.js";

const duration = milliseconds.check(z.maximum(2 ** 31 - 1));
const megabytes = z.number().check(z.positive());

export const optionsSchema = z.extend(
  z.partial(
    z.strictObject({
      timeout: duration,
      maxTimeout: duration,
      ...{
        maxMemoryDeltaMb: megabytes,
        maxMemoryCeilingMb: megabytes,
        maxHeapMb: megabytes,
        maxCommandMemoryMb: megabytes,
      },
      maxConsoleBytes: positive,
      maxOutputLines: positive,
      maxOutputChars: positive,
      persistState: flag,
      maxAgents: natural,
      ...hostOptionShape,
      // The plugin checks it, and keeps it to itself.
      exclusive: z.unknown(),
    }),
  ),
  { directory: word },
);

const runSchema = optionsOf({
  inputs: z.array(text),
  description: text,
  timeout: milliseconds,
  maxMemoryDeltaMb: megabytes,
  maxOutputLines: z.union([positive, z.literal(Infinity)], "a whole number from 1"),
  sessionID: word,
  title: text,
  signal: abortSignal,
  onLog: callback,
});

export function checkOptions(options: unknown): asserts options is Options & { directory: string } {
  if ((options as Options | undefined)?.exclusive !== undefined)
    throw invalid("exclusive is an option of the OpenCode plugin only.", "Leave it out here.");
  check(optionsSchema, options, "options");
}

/** One run's arguments, checked, with every default filled in. */
export interface RunSettings extends Pick<RunOptions, "description" | "title" | "signal" | "onLog"> {
  code: string;
  inputs: string[];
  sessionID: string;
  timeout: number;
  /** Whether the call itself gave `timeout`. */
  hasOwnTimeout: boolean;
  memoryMb: number;
  memoryCeilingMb: number;
  heapMb: number;
  maxTimeout: number;
  maxAgents: number;
  models: Options["models"];
  maxConsoleBytes: number;
  maxOutputLines: number;
  /** The output's limits that somebody gave, as against the defaults. */
  givenLimits: { callLines?: number; lines?: number; chars?: number };
  maxOutputChars: number;
}

function atMost(name: string, asked: number | undefined, most: number, option: string): void {
  if (asked !== undefined && asked > most)
    throw invalid(
      `${name} must be at most ${most} (the option ${option}), not ${asked}.`,
      `Pass ${name}: ${most} or less.`,
    );
}

export function runSettings(options: Options, code: unknown, given: unknown): RunSettings {
  // Some models fill in every argument, with null for those they do not want.
  const isBag = typeof given === "object" && given !== null && !Array.isArray(given);
  const present = isBag ? Object.fromEntries(Object.entries(given).filter(([, value]) => value != null)) : given;
  const {
    inputs = [],
    sessionID = defaults.sessionID,
    description,
    title,
    signal,
    onLog,
    ...asked
  } = check(runSchema, present, "options") ?? {};
  const source = check(text, code, "code");
  if (source.trim() === "")
    throw invalid("the script is empty.", 'Pass TypeScript in code, such as: return await glob("src/**").');
  if ([source, ...inputs].reduce((sum, part) => sum + Buffer.byteLength(part), 0) > limits.codeBytes) {
    throw new CodeModeError(
      "LIMIT",
      `the limit for code and inputs together is ${inMiB(limits.codeBytes)}.`,
      "Put large data in a file, and read it.",
    );
  }
  const maxTimeout = options.maxTimeout ?? Math.max(defaults.maxTimeout, options.timeout ?? 0);
  const memoryCeilingMb =
    options.maxMemoryCeilingMb ?? Math.max(defaults.maxMemoryCeilingMb, options.maxMemoryDeltaMb ?? 0);
  atMost("timeout", asked.timeout, maxTimeout, "maxTimeout");
  atMost("maxMemoryDeltaMb", asked.maxMemoryDeltaMb, memoryCeilingMb, "maxMemoryCeilingMb");
  const usualMb = Math.min(options.maxMemoryDeltaMb ?? defaults.maxMemoryDeltaMb, memoryCeilingMb);
  const memoryMb = asked.maxMemoryDeltaMb ?? usualMb;
  const usualHeapMb = options.maxHeapMb ?? defaults.maxHeapMb * Math.max(1, usualMb / defaults.maxMemoryDeltaMb);
  return {
    code: source,
    inputs,
    sessionID,
    description,
    title,
    signal,
    maxTimeout,
    memoryMb,
    memoryCeilingMb,
    onLog: onLog as RunOptions["onLog"],
    timeout: asked.timeout ?? Math.min(options.timeout ?? defaults.timeout, maxTimeout),
    hasOwnTimeout: asked.timeout !== undefined,
    maxAgents: options.maxAgents ?? defaults.maxAgents,
    models: options.models,
    heapMb: Math.ceil(usualHeapMb * Math.max(1, memoryMb / usualMb)),
    maxConsoleBytes: Math.min(options.maxConsoleBytes ?? defaults.maxConsoleBytes, limits.resultBytes),
    maxOutputLines: asked.maxOutputLines ?? options.maxOutputLines ?? defaults.maxOutputLines,
    givenLimits: { callLines: asked.maxOutputLines, lines: options.maxOutputLines, chars: options.maxOutputChars },
    maxOutputChars: options.maxOutputChars ?? defaults.maxOutputChars,
  };
}
