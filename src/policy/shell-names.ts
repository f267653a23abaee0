// Which files a command line names: literally, by a redirect or by a shell pattern. A folder names nothing in it.

import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import picomatch from "picomatch";
import { type Command, forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash";
import { realOrNothing } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import { withSlashes } from "../core/paths.js";
import { folded, ignoresCase } from "../core/spelling.js";
import { attempt } from "../core/trace.js";
import type { Invocation } from "../sandbox/obstacles/sight.js";
import { innerScript, maxNesting, unwrapped } from "./shell-syntax.js";

export interface CommandLine {
  text: string;
  /** The folder in which it starts. */
  cwd: string;
}

/** What one shell has been told so far. A subshell works on a copy. */
interface ShellState {
  /** Undefined after a `cd` to a folder that only the shell can work out. */
  cwd: string | undefined;
  previousCwd?: string;
  variables: Record<string, string | undefined>;
  nesting: number;
}

/** A word as the program gets it if it is no pattern, and as a pattern in which all that was quoted is escaped. */
interface Expanded {
  literal: string;
  pattern: string;
}

const subshells = new Set(["Subshell", "CommandExpansion", "ProcessSubstitution"]);
/** Given a folder as their last argument, these make a file of the same name in it. */
const copiers = new Set(["cp", "mv", "ln", "install"]);

const longestRange = 1_000;

const escaped = (text: string): string => text.replace(/[\\*?[\]{}()!+@|^$]/g, "\\$&");
const plain = (literal: string): Expanded => ({ literal, pattern: escaped(literal) });

function variable(name: string, { cwd, variables }: ShellState): Expanded | undefined {
  const value = name === "PWD" ? cwd : variables[name];
  return typeof value === "string" ? plain(value) : undefined;
}

function expandPart(part: WordPart, shell: ShellState): Expanded | undefined {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return plain(part.value);
    case "DoubleQuoted":
      return expandParts(part.parts, shell);
    case "Glob":
    case "BraceExpansion":
    case "ExtendedGlob":
      return { literal: part.text, pattern: part.text };
    case "SimpleExpansion":
      return variable(part.text.slice(1), shell);
    case "ParameterExpansion":
      return variable(part.text.slice(2, -1), shell);
    default:
      return undefined;
  }
}

function expandParts(parts: readonly WordPart[], shell: ShellState): Expanded | undefined {
  const whole = plain("");
  for (const part of parts) {
    const expanded = expandPart(part, shell);
    if (!expanded) return undefined;
    whole.literal += expanded.literal;
    whole.pattern += expanded.pattern;
  }
  return whole;
}

/** Undefined for what only the shell can work out. */
function expand(word: Word, shell: ShellState): Expanded | undefined {
  const expanded = word.parts ? expandParts(word.parts, shell) : plain(word.value);
  if (!expanded || !/^~(\/|$)/.test(word.text)) return expanded;
  const home = plain(homeFolder());
  return { literal: home.literal + expanded.literal.slice(1), pattern: home.pattern + expanded.pattern.slice(1) };
}

const subshellOf = (shell: ShellState): ShellState => ({ ...shell, variables: { ...shell.variables } });

function pathFrom(cwd: string | undefined, path: string | undefined): string | undefined {
  if (path === undefined || (cwd === undefined && !isAbsolute(path))) return undefined;
  return resolve(cwd ?? "/", path);
}

/** The path with no link in its folders, as far as they exist. */
function throughLinkedFolders(path: string): string {
  const folder = dirname(path);
  return folder === path ? path : join(realOrNothing(folder) ?? throughLinkedFolders(folder), basename(path));
}

/** As in `{1..20}`, which picomatch would take for a range of characters. A long one stands for any number. */
function expandRange(from: string, to: string): string {
  if (!/^\d+$/.test(from + to)) return `[${from}-${to}]`;
  const first = Math.min(Number(from), Number(to));
  const length = Math.abs(Number(from) - Number(to)) + 1;
  return length > longestRange ? "\\d+" : `0*(?:${Array.from({ length }, (_, n) => first + n).join("|")})`;
}

class Names {
  readonly invocations: Invocation[] = [];
  /** The files that a redirect empties. */
  readonly redirected: string[] = [];
  readonly #paths = new Set<string>();
  #foldedPaths: Set<string> | undefined;
  readonly #patterns: RegExp[] = [];
  readonly #options: picomatch.PicomatchOptions;

  constructor({ text, cwd }: CommandLine) {
    this.#options = { posix: true, dot: text.includes("dotglob"), noglobstar: !text.includes("globstar"), expandRange };
    this.#visitScript(text, { cwd, variables: { HOME: homeFolder() }, nesting: 0 });
  }

  has(path: string): boolean {
    if (this.#paths.has(path) || this.#patterns.some((pattern) => pattern.test(withSlashes(path)))) return true;
    // The disk cannot spell the name of a file that has gone.
    this.#foldedPaths ??= new Set(Array.from(this.#paths, folded));
    return this.#foldedPaths.has(folded(path)) && ignoresCase(dirname(path));
  }

  #addPath(given: string, { cwd }: ShellState): void {
    const path = pathFrom(cwd, given);
    if (path === undefined || this.#paths.has(path)) return;
    this.#paths.add(path);
    // A program may replace a link, or write through it.
    attempt("following a named link", () =>
      this.#paths.add(throughLinkedFolders(path)).add(realOrNothing(path) ?? path),
    );
  }

  #add({ literal, pattern }: Expanded, shell: ShellState): void {
    this.#addPath(literal, shell);
    if (pattern === escaped(literal)) return;
    const { base, glob } = picomatch.scan(pattern, { unescape: false });
    const folder = pathFrom(shell.cwd, base.replace(/\\(.)/g, "$1"));
    if (folder === undefined) return;
    for (const each of new Set([folder, realOrNothing(folder) ?? folder]))
      this.#patterns.push(picomatch.makeRe(`${escaped(withSlashes(each)).replace(/\/$/, "")}/${glob}`, this.#options));
  }

  /** A program's own text, as in `node -e` or a here-document, names the files that it has in quotes. */
  #addQuoted(text: string, shell: ShellState): void {
    for (const [, , path = ""] of text.matchAll(/(['"])([^'"\n]{1,255})\1/g)) this.#addPath(path, shell);
  }

  #addWord(word: Word, shell: ShellState): void {
    this.#addQuoted(word.value, shell);
    const expanded = expand(word, shell);
    if (!expanded) return;
    this.#add(expanded, shell);
    // As in `--output=a.txt`, `of=a.txt` and `@a.txt`.
    const value = /^(?:[\w-]+=@?|@)(.+)/.exec(expanded.literal)?.[1];
    if (value) this.#addPath(value, shell);
  }

  #addCopies(args: (Expanded | undefined)[], shell: ShellState): void {
    const folder = args.at(-1);
    if (!folder) return;
    for (const source of args.slice(0, -1)) {
      if (!source || source.literal.startsWith("-")) continue;
      const literal = `${folder.literal}/${basename(source.literal)}`;
      this.#add({ literal, pattern: `${folder.pattern}/${source.pattern.replace(/.*\//, "")}` }, shell);
    }
  }

  #visitScript(text: string, shell: ShellState): void {
    attempt("parsing a command", () => this.#visit(parse(text), shell));
  }

  #visitCommand(command: Command, shell: ShellState): void {
    const expanded = command.args.map((arg) => (arg.type === "Word" ? expand(arg, shell) : plain(arg.text)));
    const texts = command.args.map((arg, index) => expanded[index]?.literal ?? arg.text);
    const words = unwrapped([command.name?.value ?? "", ...texts]);
    const program = basename(words[0] ?? "");
    const args = expanded.slice(expanded.length - (words.length - 1));

    const isGitElsewhere = program === "git" && words[1] === "-C";
    const forArguments = isGitElsewhere ? { ...shell, cwd: pathFrom(shell.cwd, args[1]?.literal) } : shell;
    // A program's bare name is looked up in PATH, and is not a file here.
    if (command.name && /[/$`]/.test(command.name.text)) this.#visit(command.name, shell);
    for (const node of command.prefix) this.#visit(node, shell);
    for (const node of command.suffix) this.#visit(node, node.type === "Word" ? forArguments : shell);

    if (shell.cwd) this.invocations.push({ words, cwd: shell.cwd, variables: { ...shell.variables } });
    if (copiers.has(program) || (program === "git" && words[1] === "mv")) this.#addCopies(args, shell);
    const script = shell.nesting < maxNesting ? innerScript(words) : undefined;
    if (script) this.#visitScript(script, { ...subshellOf(shell), nesting: shell.nesting + 1 });
    if (program === "cd" || program === "pushd" || program === "popd") changeFolder(program, args, shell);
  }

  #visit(node: SyntaxNode, outer: ShellState): void {
    const shell = subshells.has(node.type) ? subshellOf(outer) : outer;
    if (node.type === "Command") {
      this.#visitCommand(node, shell);
      return;
    }
    if (node.type === "Word") this.#addWord(node, shell);
    if (node.type === "Redirect" && [">", ">|", "&>"].includes(node.operator) && node.target) {
      const path = pathFrom(shell.cwd, expand(node.target, shell)?.literal);
      if (path) this.redirected.push(path);
    }
    if (node.type === "HereDocBody") this.#addQuoted(node.text, shell);
    if (node.type === "Assignment")
      shell.variables[node.name] = node.value.type === "Word" ? expand(node.value, shell)?.literal : undefined;
    // The redirects of `{ cd a; b; } > out` are opened first.
    if (node.type === "Redirected") {
      for (const child of [...node.redirects, node.command]) this.#visit(child, shell);
      return;
    }
    const isPiped = node.type === "Pipeline" && node.commands.length > 1;
    forEachChild(node, (child) => this.#visit(child, isPiped ? subshellOf(shell) : shell));
  }
}

function changeFolder(program: string, args: (Expanded | undefined)[], shell: ShellState): void {
  const operands = args.filter((arg) => !/^-[LPe-]$/.test(arg?.literal ?? ""));
  const folder = operands.length > 0 ? operands[0]?.literal : homeFolder();
  const next = program === "popd" || folder === "-" ? shell.previousCwd : pathFrom(shell.cwd, folder);
  shell.previousCwd = shell.cwd;
  shell.cwd = next;
}

/** Parses the command once, and returns a test of whether it names the file at an absolute path. The file need not exist. */
export function namedBy(command: CommandLine): (path: string) => boolean {
  const names = new Names(command);
  return (path) => names.has(path);
}

/** The line's programs in order, less those in a folder that only the shell can work out. */
export const invocationsOf = (command: CommandLine): Invocation[] => new Names(command).invocations;

export const effectsOf = (command: CommandLine): Pick<Names, "invocations" | "redirected"> => new Names(command);
