import { basename } from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode } from "unbash";
import { traceIgnored } from "../core/trace.js";
import type { Subject } from "./gate.js";

export interface SplitCommand {
  /** One for each simple command. */
  subjects: Subject[];
  always: string[];
  isOpaque: boolean;
}

const twoWords = new Set(
  "git npm npx pnpm yarn bun bunx deno cargo go docker podman kubectl helm gh pip pip3 uv poetry brew make mvn gradle dotnet terraform aws gcloud systemctl".split(
    " ",
  ),
);
const threeWords = /^(npm|pnpm|yarn|bun|uv|poetry) (run|exec|dlx|x)$|^docker compose$|^git (config|remote|stash)$/;
const wrappers = new Set("env command builtin exec nohup setsid nice time timeout xargs sudo doas stdbuf".split(" "));
const shells = new Set(["bash", "sh", "dash", "zsh"]);
export const maxNesting = 4;
/** The programs whose arguments OpenCode 1 takes for paths. */
const takePaths = new Set("cd pushd rm cp mv mkdir touch chmod chown cat".split(" "));

function prefixOf(words: string[]): string {
  const length = threeWords.test(words.slice(0, 2).join(" ")) ? 3 : twoWords.has(words[0] ?? "") ? 2 : 1;
  return `${words.slice(0, length).join(" ")} *`;
}

/** The text that `eval` or `sh -c` would run. */
export function innerScript([program = "", ...args]: string[]): string | undefined {
  const name = basename(program);
  if (name === "eval") return args.join(" ");
  const flag = shells.has(name) ? args.findIndex((arg) => /^-\w*c$/.test(arg)) : -1;
  return flag >= 0 ? args[flag + 1] : undefined;
}

/** The command that a wrapper, such as `env` or `timeout`, would run. */
function wrappedBy([program = "", ...args]: string[]): string[] | undefined {
  const inner = wrappers.has(basename(program)) ? args.findIndex((arg) => !/^(-|\d|\{\}$|\w+=)/.test(arg)) : -1;
  return inner < 0 ? undefined : args.slice(inner);
}

/** The command out of all its wrappers. */
export function unwrapped(words: string[]): string[] {
  const inner = wrappedBy(words);
  return inner ? unwrapped(inner) : words;
}

/** The command as it would run: without quotes, assignments and the program's folder, and out of its wrappers. */
function spellings(words: string[], nesting: number): string[] {
  const [program = "", ...args] = words;
  const name = basename(program);
  const found = [[name, ...args].join(" ")];
  if (nesting >= maxNesting) return found;
  const script = innerScript(words);
  if (script) {
    return [
      ...found,
      ...split(script, nesting + 1).subjects.flatMap(({ pattern, aliases = [] }) => [pattern, ...aliases]),
    ];
  }
  const inner = wrappedBy(words);
  return inner ? [...found, ...spellings(inner, nesting + 1)] : found;
}

/** Leaves out flags and what only the shell can work out, and cuts a pattern at its first wildcard. */
function pathsAmong([program = "", ...args]: string[]): string[] {
  if (!takePaths.has(basename(program))) return [];
  return args
    .filter((arg) => !/^-|[$`]/.test(arg))
    .map((arg) => arg.replace(/[*?[].*/s, ""))
    .filter(Boolean);
}

function split(command: string, nesting: number): SplitCommand & { paths: string[] } {
  const result: SplitCommand & { paths: string[] } = { subjects: [], always: [], isOpaque: false, paths: [] };
  const add = (node: Command, source: string, redirects: string): void => {
    const words = node.name
      ? [node.name.value, ...node.args.map((arg) => (arg.type === "Word" ? arg.value : arg.text))]
      : [];
    const pattern = source.slice(node.pos, node.end) + redirects;
    // OpenCode asks nothing for a plain cd either.
    const isHarmless = words[0] === "cd" && node.prefix.length + node.redirects.length + redirects.length === 0;
    result.subjects.push({ pattern, aliases: words.length ? spellings(words, nesting) : [], isHarmless });
    for (const path of pathsAmong(words)) result.paths.push(path);
    if (!isHarmless) result.always.push(words.length ? prefixOf(words) : pattern);
  };
  const visit = (node: SyntaxNode, outerSource: string, outerRedirects: string): void => {
    let [source, redirects] = [outerSource, outerRedirects];
    if (node.type === "Script") {
      [source, redirects] = [node.source ?? source, ""];
      if ("errors" in node && (node.errors as unknown[] | undefined)?.length) result.isOpaque = true;
    }
    if ("script" in node && !node.script) result.isOpaque = true;
    if (node.type === "Command") add(node, source, redirects);
    if (node.type === "Redirected") {
      // `{ a; b; } > out` writes a file as surely as `a > out` does, and so does `[[ x ]] > out`.
      redirects += node.redirects.map((redirect) => ` ${source.slice(redirect.pos, redirect.end)}`).join("");
      const known = result.subjects.length;
      forEachChild(node, (child) => visit(child, source, redirects));
      if (result.subjects.length === known) result.subjects.push({ pattern: source.slice(node.pos, node.end) });
      return;
    }
    forEachChild(node, (child) => visit(child, source, redirects));
  };
  try {
    visit(parse(command), command, "");
  } catch (error) {
    traceIgnored("parsing a command", error);
    result.isOpaque = true;
  }
  return result;
}

/** A command line as the gate judges it. PowerShell's is never taken apart. */
export function splitCommand(command: string): SplitCommand {
  const { subjects, always, isOpaque } = split(command, 0);
  if (!isOpaque && subjects.length > 0 && process.platform !== "win32") return { subjects, always, isOpaque };
  // The shell runs the lines before a syntax error, so what was understood can still be denied.
  const aliases = subjects.flatMap(({ pattern, aliases: more = [] }) => [pattern, ...more]);
  return { subjects: [{ pattern: command, aliases }], always: [], isOpaque: true };
}

/** The arguments of the line's file commands, such as `rm` and `cat`, as they were written. */
export function pathArguments(command: string): string[] {
  // Quotes and backslashes can spell a program's name in other ways.
  const mayHaveOne = /["'\\]/.test(command) || command.split(/\W+/).some((word) => takePaths.has(word));
  return mayHaveOne ? [...new Set(split(command, 0).paths)] : [];
}

/** Whether any of the line's commands is git, also inside a wrapper or `sh -c`. */
export function runsGit(command: string): boolean {
  const { subjects } = split(command, 0);
  return subjects.some(({ aliases = [] }) => aliases.some((alias) => /^git(\.exe)?( |$)/.test(alias)));
}
