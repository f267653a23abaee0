// Brings node_modules in line with package.json. The job's files change only once npm has succeeded elsewhere.

import { mkdirSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import satisfies from "semver/functions/satisfies.js";
import { CodeModeError } from "../../core/errors.js";
import { namesOf } from "../../core/files.js";
import { defaults } from "../../core/limits.js";
import { KeyedQueue } from "../../core/queues.js";
import { commandLine } from "../../policy/shell-words.js";
import type { Commands } from "../../sandbox/commands.js";
import { npmrcPath } from "../../sandbox/user-settings.js";
import { asJson, entryAt, isFolder, replaceFile } from "../disk.js";
import type { JobsProject } from "../job.js";
import { jobLimits } from "../limits.js";
import { bringIn, discardedBeside, removeTree, rename, setAside } from "../trees.js";
import { foreignPackages, type Lockfile, lockfileValue, plainPackages, readLockfile } from "./lockfile.js";
import { isTag, type Manifest, readManifest, type Specs, specsOf, withSpecs } from "./manifest.js";
import { type NpmSetup, runNpm } from "./npm.js";
import { findNode } from "./programs.js";
import { type ScriptsProject, writeLog } from "./project.js";
import { type Dependency, inheritedDependency, localDependency, versionAt } from "./resolve.js";

export interface Installed {
  changed: boolean;
  logPath?: string;
  dependencies: Dependency[];
}

export interface InstallSetup extends NpmSetup {
  network: boolean;
}

/** What an install needs of the call that asks for it. */
export interface Installing extends Pick<NpmSetup, "enforcer" | "signal"> {
  commands: Pick<Commands, "timeoutFor" | "record">;
  sandbox: { allowances: { network: boolean } };
  isRun: boolean;
}

/** The command line that the rules judge, and that the run's record shows. */
export function installCommand(specs: Specs): string {
  return commandLine(["npm", "install", ...Object.entries(specs).map(([name, spec]) => `${name}@${spec}`)]);
}

/** Throws if the user has no Node. */
export async function installSetup(call: Installing, command: string): Promise<InstallSetup> {
  const { enforcer, signal, sandbox, commands, isRun } = call;
  await findNode(enforcer);
  return {
    enforcer,
    signal,
    network: sandbox.allowances.network,
    npmrc: npmrcPath(),
    timeLimit: () => commands.timeoutFor(isRun ? undefined : defaults.maxTimeout),
    onNpm: (exitCode, durationMs) => commands.record(command, exitCode, durationMs),
  };
}

export function refuseOffline({ network }: InstallSetup): void {
  if (network) return;
  const message = "npm cannot reach the registry: sandbox.network is off.";
  throw new CodeModeError("DENIED", message, "Tell the user if it is needed.");
}

/** By project: installs take turns, so that each starts from the manifest that the last one left. */
const installs = new KeyedQueue();

export function install(
  home: JobsProject,
  project: ScriptsProject,
  asked: Specs,
  setup: InstallSetup,
): Promise<Installed> {
  return installs.inTurn(project.root, () => new Install(home, project, asked, setup).run());
}

/** Makes a folder below `parent` for npm to work in, and removes those that dead hosts left there. */
export async function newStaging(parent: string): Promise<string> {
  const all = join(parent, "installs");
  mkdirSync(all, { recursive: true, mode: 0o700 });
  for (const old of namesOf(all).map((name) => join(all, name))) {
    const age = Date.now() - (statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (age > jobLimits.stagingAgeMs) await rm(old, { recursive: true, force: true });
  }
  return mkdtempSync(join(all, "npm-"));
}

class Install {
  readonly #manifest: Manifest;
  readonly #isManifestNew: boolean;
  readonly #specs: Specs;
  readonly #lock: Lockfile;
  #log = "";

  constructor(
    private readonly home: JobsProject,
    private readonly project: ScriptsProject,
    asked: Specs,
    private readonly setup: InstallSetup,
  ) {
    const before = readManifest(project);
    this.#manifest = withSpecs(before, asked);
    this.#isManifestNew = !isDeepStrictEqual(before, this.#manifest);
    this.#specs = specsOf(this.#manifest);
    this.#lock = readLockfile(project.lockfile);
  }

  /** The copy that a script gets now, if it is what was asked for. */
  #present(name: string, spec: string): Dependency | undefined {
    const local = localDependency(this.project, name, spec);
    if (!local) return inheritedDependency(this.home, this.project, name, spec);
    return (isTag(spec) ? this.#lock.specs[name] === spec : satisfies(local.version, spec)) ? local : undefined;
  }

  #isUpToDate(): boolean {
    const { specs, overrides, packages } = this.#lock;
    const isWhole = Object.entries(plainPackages(this.#lock)).every(
      ([path, { optional }]) => optional || isFolder(join(this.project.root, path)),
    );
    return (
      isWhole &&
      Object.entries(this.#specs).every(([name, spec]) => this.#present(name, spec)) &&
      Object.keys(specs).every((name) => Object.hasOwn(this.#specs, name)) &&
      (Object.keys(packages).length === 0 || isDeepStrictEqual(overrides, this.#manifest.overrides))
    );
  }

  async run(): Promise<Installed> {
    this.setup.signal.throwIfAborted();
    const logPath = this.#isUpToDate() ? undefined : await this.#reinstall();
    if (this.#isManifestNew) replaceFile(this.project.manifest, asJson(this.#manifest));
    const dependencies = Object.entries(this.#specs).flatMap(
      ([name, spec]) =>
        localDependency(this.project, name, spec) ?? inheritedDependency(this.home, this.project, name, spec) ?? [],
    );
    return { changed: this.#isManifestNew || logPath !== undefined, ...(logPath && { logPath }), dependencies };
  }

  /** Returns the log's path. */
  async #reinstall(): Promise<string> {
    refuseOffline(this.setup);
    const staging = await newStaging(this.home.records);
    try {
      const all = Object.entries(this.#specs);
      const own = all.filter(([name, spec]) => !inheritedDependency(this.home, this.project, name, spec));
      // A dependency's dependency can land where it hides the copy that was to be inherited.
      const isHidden = ([name, spec]: [string, string]): boolean => {
        const version = versionAt(join(staging, "node_modules", name));
        return version !== undefined && !satisfies(version, spec);
      };
      for (;;) {
        await this.#stage(staging, Object.fromEntries(own));
        const hidden = all.filter((entry) => !own.includes(entry) && isHidden(entry));
        if (hidden.length === 0) break;
        own.push(...hidden);
      }
      await this.#publish(staging, Object.fromEntries(own));
      return writeLog(this.project, "install", this.#log);
    } finally {
      await rm(staging, { recursive: true, force: true });
    }
  }

  async #stage(staging: string, specs: Specs): Promise<void> {
    const { overrides } = this.#manifest;
    const packages = isDeepStrictEqual(overrides, this.#lock.overrides) ? plainPackages(this.#lock) : {};
    // npm would move a tag on to its newest version whenever anything else is installed.
    const pinned = Object.entries(specs).map(([name, spec]) => {
      const isKept = isTag(spec) && this.#lock.specs[name] === spec;
      return [name, (isKept && packages[`node_modules/${name}`]?.version) || spec];
    });
    const dependencies = Object.fromEntries(pinned);
    writeFileSync(
      join(staging, "package.json"),
      asJson({ name: "job-scripts", private: true, dependencies, overrides }),
    );
    writeFileSync(join(staging, "package-lock.json"), asJson(lockfileValue(dependencies, packages)));
    const { exitCode, output } = await runNpm(this.home, staging, this.setup);
    const wanted = Object.entries(specs).map(([name, spec]) => ` ${name}@${spec}`);
    this.#log += `$ npm install${wanted.join("")}\n${output}[exit code ${exitCode}]\n`;
    if (exitCode === 124) this.#fail("npm timed out", output, "Give the run a longer timeout.");
    if (exitCode !== 0) this.#fail(`npm exited with code ${exitCode}`, output, "Check the names and versions.");
    const [foreign] = foreignPackages(readLockfile(join(staging, "package-lock.json")));
    if (foreign) this.#fail(`a dependency takes ${foreign} from outside the registry`, "", "Use another package.");
  }

  #fail(what: string, output: string, hint: string): never {
    const logPath = writeLog(this.project, "install", `${this.#log}This install changed nothing: ${what}.\n`);
    const shown = output
      .replace(/^npm (error|ERR!) (Log files|You can rerun).*\n?/gm, "")
      .trim()
      .slice(-1_000);
    throw new CodeModeError(
      "COMMAND_FAILED",
      `${what}, and this call changed nothing. The log is ${logPath}\n${shown}`.trim(),
      hint,
    );
  }

  async #publish(staging: string, specs: Specs): Promise<void> {
    const { packages, lockfile } = this.project;
    const locked = lockfileValue(
      specs,
      readLockfile(join(staging, "package-lock.json")).packages,
      this.#manifest.overrides,
    );
    const arriving = discardedBeside(packages);
    let old: string | undefined;
    try {
      mkdirSync(join(staging, "node_modules"), { recursive: true });
      await rm(join(staging, "node_modules", ".package-lock.json"), { force: true });
      await bringIn(join(staging, "node_modules"), arriving);
      this.setup.signal.throwIfAborted();
      replaceFile(lockfile, asJson(locked));
      old = setAside(packages);
      rename(arriving, packages);
    } finally {
      if (old && !entryAt(packages) && entryAt(old)) rename(old, packages);
      await removeTree(old ?? arriving);
    }
  }
}
