// Which files a command line shows that it will remove, replace or write over.

import { basename, join, resolve } from "node:path";
import picomatch from "picomatch";
import { lstatOrNothing, realOrNothing } from "../../core/files.js";
import { isInside, withSlashes } from "../../core/paths.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { effectsOf } from "../../policy/shell-names.js";
import { gitCommandOf } from "../../sandbox/obstacles/git-command.js";
import type { Invocation } from "../../sandbox/obstacles/sight.js";

/** One operand, with all that is in it. */
export interface Destruction {
  /** Its part before any pattern. */
  base: string;
  matches(path: string): boolean;
  /** Git leaves what is ignored, or what is not. */
  spares?: "ignored" | "others";
  /** The file's own bytes are written over, so neither a link nor an open descriptor keeps them. */
  isInPlace?: boolean;
}

function removalOf(operand: string, cwd: string): Destruction {
  // A name such as `(shop)/page.tsx` only looks like a pattern.
  const isLiteral = lstatOrNothing(resolve(cwd, operand)) !== undefined;
  const { base: start, glob } = isLiteral ? { base: operand, glob: "" } : picomatch.scan(operand);
  const base = resolve(cwd, start);
  const isMatch = glob ? picomatch(glob) : (name: string) => name === "";
  return { base, matches: (path) => isInside(path, base) && isMatch(withSlashes(path.slice(base.length + 1))) };
}

/** A write follows links. */
function overwriteOf(operand: string, cwd: string): Destruction {
  return { ...removalOf(realOrNothing(resolve(cwd, operand)) ?? operand, cwd), isInPlace: true };
}

/** Leaves out the values of the options in `valued`. */
const operandsIn = (args: string[], ...valued: string[]): string[] =>
  args.filter((word, index) => word !== "" && !word.startsWith("-") && !valued.includes(args[index - 1] ?? ""));

export const hasOption = (args: string[], letter: string, long?: string): boolean =>
  args.some((word) => word === long || (/^-\w+$/.test(word) && word.includes(letter)));

/** Where `cp` or `mv` puts its sources. */
function destinationsOf(args: string[], cwd: string): string[] {
  if (hasOption(args, "n", "--no-clobber")) return [];
  const sources = operandsIn(args, "-t");
  const target = args.includes("-t") ? args[args.indexOf("-t") + 1] : sources.pop();
  if (target === undefined) return [];
  const isFolder = lstatOrNothing(realOrNothing(resolve(cwd, target)) ?? resolve(cwd, target))?.isDirectory();
  return isFolder && !hasOption(args, "T") ? sources.map((source) => join(target, basename(source))) : [target];
}

/** Of its tests only `-name` is followed. Any other is taken to match. */
function removalsByFind(args: string[], cwd: string, feedsRm: boolean): Destruction[] {
  const removes = args.some((word, index) => word === "-delete" || (word === "rm" && args[index - 1] === "-exec"));
  if (!(removes || feedsRm) || args.includes("-empty")) return [];
  const firstTest = args.findIndex((word) => /^[-(!]/.test(word));
  const starts = firstTest < 0 ? args : args.slice(0, firstTest);
  const names = args.filter((word, index) => word !== "" && args[index - 1] === "-name");
  const isByName = names.length > 0 && !args.some((word) => ["!", "-not", "-prune"].includes(word));
  const isNamed = picomatch(isByName ? names : "*", { dot: true });
  return (starts.length > 0 ? starts : ["."]).map((start) => {
    const base = resolve(cwd, start);
    return isByName
      ? { base, matches: (path) => isInside(path, base) && isNamed(basename(path)) }
      : removalOf(start, cwd);
  });
}

/** Undefined for another program. */
export function gitCallOf(invocation: Invocation): { cwd: string; command: string; args: string[] } | undefined {
  if (basename(invocation.words[0] ?? "") !== "git") return undefined;
  const { cwd, words } = gitCommandOf(invocation);
  const [command = "", ...args] = words;
  return { cwd, command, args };
}

function removalsByGit(command: string, args: string[], cwd: string): Destruction[] {
  const operands = operandsIn(args, "-e", "-s", "-b", "-B");
  const among = (paths: string[], spares: Destruction["spares"]): Destruction[] =>
    paths.map((path) => ({ ...removalOf(path, cwd), spares }));
  if (command === "clean" && !hasOption(args, "n", "--dry-run")) {
    const spares = hasOption(args, "X") ? "others" : hasOption(args, "x") ? undefined : "ignored";
    return among(operands.length > 0 ? operands : ["."], spares);
  }
  if (command === "reset" && args.includes("--hard")) return among(["."], "ignored");
  if (command === "checkout") return among(hasOption(args, "f", "--force") ? ["."] : operands, "ignored");
  const isIndexOnly = hasOption(args, "S", "--staged") && !hasOption(args, "W", "--worktree");
  return command === "restore" && !isIndexOnly ? among(operands, "ignored") : [];
}

/** An `rm` that names nothing gets its operands from `xargs`. */
function isFedRm({ words: [program = "", ...args] }: Invocation): boolean {
  return basename(program) === "rm" && operandsIn(args).every((operand) => operand === "{}");
}

function destructionsOf(invocation: Invocation, hasFedRm: boolean): Destruction[] {
  const git = gitCallOf(invocation);
  if (git) return removalsByGit(git.command, git.args, git.cwd);
  const { words, cwd } = invocation;
  const [program = "", ...args] = words[0] === "npx" ? words.slice(1) : words;
  const removing = (operands: string[]): Destruction[] => operands.map((each) => removalOf(each, cwd));
  const overwriting = (operands: string[]): Destruction[] => operands.map((each) => overwriteOf(each, cwd));
  switch (basename(program)) {
    case "rm":
    case "rimraf":
    case "unlink":
      return removing(operandsIn(args));
    case "mv":
      return removing(destinationsOf(args, cwd));
    case "sed":
      return args.some((word) => /^(-[Ernsuz]*i|--in-place)/.test(word))
        ? removing(operandsIn(args, "-e", "-f").slice(args.includes("-e") || args.includes("-f") ? 0 : 1))
        : [];
    case "find":
      return removalsByFind(args, cwd, hasFedRm);
    case "cp":
      return overwriting(destinationsOf(args, cwd));
    case "truncate":
    case "shred":
      return overwriting(operandsIn(args, "-s", "-r", "-n"));
    case "tee":
      return hasOption(args, "a", "--append") ? [] : overwriting(operandsIn(args));
    case "dd":
      return overwriting(args.filter((word) => /^of=./.test(word)).map((word) => word.slice(3)));
    default:
      return [];
  }
}

/** Only those that can reach into the project. */
export function destructionsBy(line: CommandLine, worktree: string): Destruction[] {
  const { invocations, redirected } = effectsOf(line);
  const emptied = redirected.filter((path) => lstatOrNothing(path));
  const hasFedRm = invocations.some(isFedRm);
  const byPrograms = invocations.flatMap((invocation) => destructionsOf(invocation, hasFedRm));
  return [...byPrograms, ...emptied.map((path) => overwriteOf(path, line.cwd))].filter(
    ({ base }) => isInside(base, worktree) || isInside(worktree, base),
  );
}
