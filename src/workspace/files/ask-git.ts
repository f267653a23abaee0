import { once } from "node:events";
import { limits } from "../../core/limits.js";
import { decodeWithStrays } from "../../core/strays.js";
import { oneLine } from "../../core/text.js";
import { Capture } from "../../sandbox/capture.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { startProcess } from "../../sandbox/launcher.js";

/** Runs a git that only reads, in `cwd`. Throws if it fails: by default, if it exits with more than 0. */
export type AskGit = (cwd: string, args: string[], input?: string | Buffer, highestCode?: number) => Promise<Buffer>;

/** Runs git in one repository's root. */
export type Git = (args: string[], input?: string | Buffer, highestCode?: number) => Promise<Buffer>;

const gitMs = 60_000;

/** Not through `runProgram`: loading execa would take the writer longer than all of its gits. */
export function gitAsker(
  { argv, ...launch }: GitQuery,
  signal?: AbortSignal,
  onWarning?: (text: string) => void,
): AskGit {
  return async (cwd, args, input, highestCode = 0) => {
    signal?.throwIfAborted();
    const stdin = input === undefined ? "ignore" : "pipe";
    const tree = startProcess([...argv, ...args], { ...launch, cwd }, [stdin, "pipe", "pipe"]);
    const { child } = tree;
    const chunks: Buffer[] = [];
    const stderr = new Capture(2_000);
    let bytes = 0;
    let fault: string | undefined;
    const stop = (why: string): void => {
      fault ??= why;
      void tree.end();
    };
    child.stdout?.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > limits.fileBytes) stop("git printed too much");
      else chunks.push(chunk);
    });
    child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.stdin?.end(input);
    const cancel = (): void => stop("git was cancelled");
    const timer = setTimeout(stop, gitMs, `git took over ${gitMs / 1_000} s`);
    signal?.addEventListener("abort", cancel);
    const [exitCode] = await Promise.all([tree.exited, once(child, "close")]).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    });
    signal?.throwIfAborted();
    const words = oneLine(stderr.bytes().toString(), 200);
    if (fault || exitCode > highestCode) throw new Error(fault ?? (words || `git exited with code ${exitCode}`));
    if (words) onWarning?.(words);
    return Buffer.concat(chunks);
  };
}

/** What git prints with -z. */
export function* eachRecord(output: Buffer): Generator<string> {
  const text = decodeWithStrays(output);
  let start = 0;
  for (let end = text.indexOf("\0"); end >= 0; end = text.indexOf("\0", start)) {
    yield text.slice(start, end);
    start = end + 1;
  }
}

export const recordsOf = (output: Buffer): string[] => [...eachRecord(output)];

/** For a git that reads lines from its standard input. */
export const asInput = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");
