// Each effect as the permission that OpenCode's own tool asks for it.

import { dirname, join } from "node:path";
import { CodeModeError } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { relativeTo, withSlashes } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { oneLine } from "../core/text.js";
import type { Demand, Gate, Subject } from "./gate.js";
import { allowsAll, ruleFor } from "./rules.js";
import type { SplitCommand } from "./shell-syntax.js";
import { splitCommand } from "./shell-syntax.js";
import { quote } from "./shell-words.js";

export class Access {
  constructor(
    readonly gate: Gate,
    private readonly project: Project,
    readonly patternRoot: string,
  ) {}

  patternOf(path: string): string {
    return relativeTo(this.patternRoot, path) || ".";
  }

  /** Whether a script may see the whole project: no read is restricted, or the agent could `cat` any file anyway. */
  get seesProject(): boolean {
    return allowsAll(this.gate.policy("read")) || this.gate.policy("bash")[0].action === "allow";
  }

  /** Installed packages may be imported under any read rules, unless one of those names node_modules. */
  get hidesPackages(): boolean {
    const rules = this.seesProject ? [] : this.gate.policy("read");
    return rules.some(({ action, pattern }) => action !== "allow" && pattern.includes("node_modules"));
  }

  /** Whether the file may be read with no prompt. `agreed` is a folder's prompt, which stands in for the catch-all. */
  mayRead(path: string, agreed = false): boolean {
    const pattern = this.patternOf(path);
    if (this.#holdsHistory(path)) return false;
    const policy = this.gate.policy("read");
    return this.gate.allows("read", pattern) || (agreed && ruleFor(policy, pattern) === policy[0]);
  }

  /** Git's objects hold the content of every file, denied ones too. */
  #holdsHistory(path: string): boolean {
    return !this.seesProject && /\/\.git\/(.+\/)?objects\//.test(withSlashes(path));
  }

  *#subjects(targets: Target[]): Generator<Subject> {
    for (const { real, named, zone } of targets) {
      if (zone === "scratch") continue;
      yield { pattern: this.patternOf(real), aliases: zone === "outside" ? [withSlashes(real)] : undefined };
      if (named && named !== real) yield { pattern: this.patternOf(named) };
    }
  }

  #outside(targets: Target[], areFolders = false): Demand[] {
    const outside = targets.filter(({ zone }) => zone === "outside");
    const [first] = outside;
    if (!first) return [];
    const folderOf = ({ real }: Target): string => (areFolders ? real : dirname(real));
    const patterns = Array.from(new Set(outside.map(folderOf)), (folder) => withSlashes(join(folder, "*")));
    const metadata = (): Record<string, unknown> => ({ filepath: first.real, parentDir: folderOf(first) });
    return [
      {
        permission: "external_directory",
        subjects: patterns.map((pattern) => ({ pattern })),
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

  /** `sources` are files whose content the change carries elsewhere. */
  async edit(targets: Target[], diff: () => Promise<string>, sources: Target[] = []): Promise<void> {
    const subjects = this.#subjects(targets);
    const metadata = async (): Promise<Record<string, unknown>> => ({
      filepath: targets.find(({ zone }) => zone !== "scratch")?.real,
      diff: await diff(),
    });
    return this.gate.check(...this.#outside(sources.concat(targets)), this.#reading(sources), {
      permission: "edit",
      subjects,
      always: ["*"],
      metadata,
    });
  }

  /** `env` counts as assignments before each command, since PATH or BASH_ENV can make any command another. */
  command(command: string, { env = {}, cwd }: { env?: Record<string, string>; cwd?: Target } = {}): Promise<void> {
    const outside = cwd ? this.#outside([cwd], true) : [];
    // Where every command is allowed, none has to be taken apart.
    const whole = { subjects: [{ pattern: command }], always: [], isOpaque: false };
    const { subjects, always, isOpaque }: SplitCommand = allowsAll(this.gate.policy("bash"))
      ? whole
      : splitCommand(command);
    const prefix = Object.entries(env)
      .map(([name, value]) => `${name}=${quote(value)} `)
      .join("");
    return this.gate.check(...outside, {
      permission: "bash",
      subjects: subjects.map(({ pattern, aliases = [], isHarmless }) => ({
        isHarmless: isHarmless && !prefix && subjects.some((other) => !other.isHarmless),
        pattern: prefix + pattern,
        aliases: [pattern, ...aliases],
      })),
      always,
      isOpaque,
      metadata: () => ({ command: prefix + command }),
      traced: oneLine(command, 200),
    });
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
