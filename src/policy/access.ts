// Each effect as the permission that OpenCode's own tool asks for it.

import { dirname, join, resolve } from "node:path";
import { CodeModeError } from "../core/errors.js";
import { homeFolder } from "../core/home.js";
import type { Target } from "../core/paths.js";
import { isInside, relativeTo, withSlashes } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { mapInSlices } from "../core/queues.js";
import { oneLine } from "../core/text.js";
import type { Demand, Gate, Subject } from "./gate.js";
import { allowsAll, matches, ruleFor } from "./rules.js";
import type { SplitCommand } from "./shell-syntax.js";
import { pathArguments, splitCommand } from "./shell-syntax.js";
import { quote } from "./shell-words.js";

const allIn = (folder: string): string => withSlashes(join(folder, "*"));

export interface CommandSetting {
  env?: Record<string, string>;
  cwd?: Target;
  /** The folders that the command's arguments lead to. */
  folders?: Target[];
}

/** What a person is shown of a change. */
export interface EditShown {
  diff: string;
  /** For a change of several files: how many, in words. */
  title?: string;
}

/** `env` counts as assignments before each command, since PATH or BASH_ENV can make any command another. */
function running(permission: string, command: string, split: SplitCommand, env: CommandSetting["env"] = {}): Demand {
  const { subjects, always, isOpaque } = split;
  const prefix = Object.entries(env)
    .map(([name, value]) => `${name}=${quote(value)} `)
    .join("");
  return {
    permission,
    subjects: subjects.map(({ pattern, aliases = [], isHarmless }) => ({
      isHarmless: isHarmless && !prefix && subjects.some((other) => !other.isHarmless),
      pattern: prefix + pattern,
      aliases: [pattern, ...aliases],
    })),
    always,
    isOpaque,
    metadata: () => ({ command: prefix + command }),
    traced: oneLine(command, 200),
  };
}

/** An "always" for `timeout *` or `python *` would let anything out, so it covers a program's verb, or else this very command. */
function narrowPrefix(command: string, prefixes: string[]): string {
  const pip = /^(\S*python[\d.]* -m |\S*\/)pip[\d.]* install /.exec(command)?.[0];
  if (pip) return `${pip}*`;
  return prefixes.find((prefix) => /^\S+ \w.* \*$/.test(prefix) && matches(prefix, command)) ?? command;
}

export class Access {
  constructor(
    readonly gate: Gate,
    private readonly project: Project,
    readonly patternRoot: string,
  ) {}

  patternOf(path: string): string {
    const isInFull = this.gate.authority.namesOutsideInFull && !isInside(path, this.project.worktree);
    return isInFull ? withSlashes(path) : relativeTo(this.patternRoot, path) || ".";
  }

  /** Whether the rules are all there is to know, so that a runner can apply them by itself. */
  get knowsAllRules(): boolean {
    return this.gate.authority.review === undefined;
  }

  get readsAll(): boolean {
    return this.knowsAllRules && allowsAll(this.gate.policy("read"));
  }

  /** Whether the shell's catch-all rule is allow. */
  get runsAnyCommand(): boolean {
    return this.gate.policy("bash")[0].action === "allow" && !this.gate.authority.withholdsShell;
  }

  /** Whether a script may see the whole project: no read is restricted, or the agent could `cat` any file anyway. */
  get seesProject(): boolean {
    return this.readsAll || this.runsAnyCommand;
  }

  /** Installed packages may be imported under any read rules, unless one of those names node_modules. */
  get hidesPackages(): boolean {
    const rules = this.seesProject ? [] : this.gate.policy("read");
    return rules.some(({ action, pattern }) => action !== "allow" && pattern.includes("node_modules"));
  }

  /** Lets `mayRead` answer for the host's unlisted rules too. Call it before giving out what these files hold. */
  async reviewReads(paths: string[]): Promise<void> {
    if (this.knowsAllRules) return;
    await this.gate.review("read", await mapInSlices(paths, (path) => this.patternOf(path)));
  }

  /** Whether the file may be read with no prompt. With `agreed`, a prompt for its folder has settled the catch-all. */
  mayRead(path: string, agreed = false): boolean {
    const pattern = this.patternOf(path);
    if (this.#holdsHistory(path) || this.gate.isWithheld("read", pattern)) return false;
    const policy = this.gate.policy("read");
    return this.gate.allows("read", pattern) || (agreed && ruleFor(policy, pattern) === policy[0]);
  }

  /** Whether a person is shown the file's content in a diff. A rule that asks about every file singles out none. */
  mayShow(path: string): boolean {
    return this.mayRead(path, this.gate.policy("read")[0].action === "ask");
  }

  /** Git's objects hold the content of every file, denied ones too. */
  #holdsHistory(path: string): boolean {
    return !this.seesProject && /\/\.git\/(.+\/)?objects\//.test(withSlashes(path));
  }

  *#subjects(targets: Target[]): Generator<Subject> {
    for (const { real, named, zone } of targets) {
      if (zone === "scratch") continue;
      yield { pattern: this.patternOf(real), aliases: zone === "outside" ? [withSlashes(real)] : undefined };
      if (!named || named === real) continue;
      if (isInside(named, this.project.worktree)) yield { pattern: this.patternOf(named) };
      else yield { pattern: this.patternOf(named), aliases: [withSlashes(named)], isHarmless: true };
    }
  }

  #outside(targets: Target[], areFolders = false): Demand[] {
    const outside = targets.filter(({ zone }) => zone === "outside");
    const [first] = outside;
    if (!first) return [];
    const folderOf = (path: string): string => (areFolders ? path : dirname(path));
    const patternsOf = (paths: string[]): string[] => Array.from(new Set(paths.map(folderOf)), allIn);
    const patterns = patternsOf(outside.map(({ real }) => real));
    const links = outside.flatMap(({ named }) => (named && !isInside(named, this.project.worktree) ? [named] : []));
    const metadata = (): Record<string, unknown> => ({ filepath: first.real, parentDir: folderOf(first.real) });
    return [
      {
        permission: "external_directory",
        subjects: [
          ...patterns.map((pattern) => ({ pattern })),
          ...patternsOf(links).map((pattern) => ({ pattern, isHarmless: true })),
        ],
        always: patterns,
        metadata,
      },
    ];
  }

  #reading(targets: Target[]): Demand {
    if (!this.seesProject && targets.some(({ real, zone }) => zone !== "scratch" && this.#holdsHistory(real))) {
      throw new CodeModeError(
        "DENIED",
        "git's objects hold files that the read rules restrict.",
        "Use git.show or git.diff.",
      );
    }
    return { permission: "read", subjects: this.#subjects(targets), always: ["*"], metadata: () => ({}) };
  }

  /** To learn that something is there, or to work in a folder. */
  async reach(target: Target, isFolder = false): Promise<void> {
    return this.gate.check(...this.#outside([target], isFolder));
  }

  async read(targets: Target[], areFolders = false): Promise<void> {
    return this.gate.check(...this.#outside(targets, areFolders), this.#reading(targets));
  }

  #editing(targets: Target[], shown?: () => Promise<EditShown>): Demand {
    const metadata = async (): Promise<Record<string, unknown>> => ({
      filepath: targets.find(({ zone }) => zone !== "scratch")?.real,
      ...(await shown?.()),
    });
    return { permission: "edit", subjects: this.#subjects(targets), always: ["*"], metadata };
  }

  /** `sources` are files whose content the change carries elsewhere. */
  async edit(targets: Target[], shown: () => Promise<EditShown>, sources: Target[] = []): Promise<void> {
    const editing = this.#editing(targets, shown);
    return this.gate.check(...this.#outside(sources.concat(targets)), this.#reading(sources), editing);
  }

  /** All of `edit` but its own prompt. Resolves to whether that is due, and `editNow` then shows it. */
  async editLater(targets: Target[], sources: Target[]): Promise<boolean> {
    const others = [...this.#outside(sources.concat(targets)), this.#reading(sources)];
    return this.gate.checkAllBut(this.#editing(targets), ...others);
  }

  editNow(targets: Target[], shown: () => Promise<EditShown>): Promise<void> {
    return this.gate.check(this.#editing(targets, shown));
  }

  /** With nobody to ask, the library's default would deny `cat /etc/os-release`. Only a rule of the user's does that. */
  #bindsArguments({ real, named = real }: Target): boolean {
    const policy = this.gate.policy("external_directory");
    return this.gate.authority.ask !== undefined || [real, named].some((way) => !ruleFor(policy, allIn(way)).isDefault);
  }

  command(command: string, { env, cwd, folders = [] }: CommandSetting = {}): Promise<void> {
    const reached = folders.filter((folder) => this.#bindsArguments(folder));
    const outside = this.#outside(cwd ? [cwd, ...reached] : reached, true);
    // Where every command is allowed, none has to be taken apart.
    const whole = { subjects: [{ pattern: command }], always: [], isOpaque: false };
    const split = this.knowsAllRules && allowsAll(this.gate.policy("bash")) ? whole : splitCommand(command);
    return this.gate.check(...outside, running("bash", command, split, env));
  }

  /** To run outside the sandbox a command that `command` has allowed. */
  unconfined(command: string, env: CommandSetting["env"], reason: string): Promise<void> {
    const demand = running("unconfined", command, splitCommand(command), env);
    const asked = demand.isOpaque ? [] : [...demand.subjects].filter(({ isHarmless }) => !isHarmless);
    const always = asked.map(({ pattern }) => narrowPrefix(pattern, demand.always));
    return this.gate.check({ ...demand, always, reason });
  }

  /** The paths outside the project that a command line names, where OpenCode's shell tool would ask about them. */
  outsideArguments(command: string, cwd = this.project.directory): string[] {
    if (this.knowsAllRules && allowsAll(this.gate.policy("external_directory"))) return [];
    return pathArguments(command)
      .map((path) => (/^~(\/|$)/.test(path) ? join(homeFolder(), path.slice(1)) : resolve(cwd, path)))
      .filter((path) => !isInside(path, this.project.worktree));
  }

  #ownForFiles(permission: string, paths: string[], reason: string, diff?: string): Promise<void> {
    const patterns = paths.map((path) => this.patternOf(path));
    const subjects = patterns.map((pattern) => ({ pattern }));
    return this.gate.check({ permission, subjects, always: patterns, reason, metadata: () => (diff ? { diff } : {}) });
  }

  /** Before destroying what undo cannot bring back. `reason` is all that OpenCode shows, so it names the files. */
  irreversible(paths: string[], reason: string): Promise<void> {
    return this.#ownForFiles("irreversible", paths, reason);
  }

  /** Before changing files that set the rules or run outside the sandbox. `reason` names them. */
  guarded(paths: string[], reason: string, diff?: string): Promise<void> {
    return this.#ownForFiles("guarded", paths, reason, diff);
  }

  /** A permission with one pattern, such as `webfetch` and its URL. */
  simple(permission: string, pattern: string, metadata: Record<string, unknown> = {}, always = "*"): Promise<void> {
    return this.gate.check({ permission, subjects: [{ pattern }], always: [always], metadata: () => metadata });
  }

  /** The folders that commands may change. Where the agent may not edit, only those that a later rule opens whole. */
  writableFolders(): string[] {
    const policy = this.gate.policy("edit");
    if (policy[0].action !== "deny") return [this.project.worktree];
    return policy
      .filter(({ action, pattern }) => action === "allow" && /^[^*?]+\/\*\*?$/.test(pattern))
      .map(({ pattern }) => join(this.patternRoot, dirname(pattern)))
      .filter((folder) => this.gate.allows("edit", this.patternOf(join(folder, "*"))));
  }
}
