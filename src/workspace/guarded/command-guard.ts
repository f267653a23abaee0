// Checks the guarded files after each command, and before the next while anything is still running. A change that
// needs approval is put back first and asked about then, so that nothing runs it while the person is thinking.

import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { reasonOf } from "../../core/errors.js";
import { isInside } from "../../core/paths.js";
import { attempt, ignoring } from "../../core/trace.js";
import type { Access } from "../../policy/access.js";
import { type CommandLine, namedBy } from "../../policy/shell-names.js";
import { absent, type Version } from "../change-set/entry.js";
import { changedKeys } from "./git-settings.js";
import { type GuardedFiles, whyGuarded } from "./guarded-files.js";
import { type GuardedChange, headLogSize, latestStashes, trustedSince } from "./judge.js";
import type { Locations } from "./locations.js";
import { Replaced } from "./put-back.js";
import { fingerprintOf, versionAt, withBytes } from "./versions.js";

export interface CommandGuardSetup {
  guarded: GuardedFiles;
  /** Its prompt outlasts the script. */
  access: Access;
  warn(text: string): void;
  /** Whether no command, and nothing that one started, is running. */
  areCommandsDone(): Promise<boolean>;
  /** Has the run count what `work` does to these files as its commands' change. */
  asCommand<T>(paths: string[], work: () => T): T;
  /** The same for what it does to git's hooks and settings. */
  watchingGit<T>(work: () => T): Promise<T>;
}

/** The guarded files at one moment. Only these locations are compared, since a command could point to any others. */
interface Baseline {
  locations: Locations;
  versions: Map<string, Version>;
  headLogSize: number;
  stashes: string[];
  takenAt: number;
}

const mostRemembered = 1_000;

export class CommandGuard {
  readonly #inTurn = pLimit(1);
  #baseline: Baseline | undefined;
  /** Those that may have run since the last check. With none, whatever has changed is someone else's work. */
  #commands: CommandLine[] = [];
  /** Each path with the fingerprints that it has had, so that `git stash pop` may bring one back. */
  readonly #seen = new Set<string>();

  constructor(private readonly setup: CommandGuardSetup) {}

  beforeCommand(): Promise<void> {
    return this.#inTurn(async () => {
      const locations = this.#commands.length === 0 && (await this.#locate());
      // Another command may have started meanwhile.
      if (locations && this.#commands.length === 0) this.#takeBaseline(locations);
      else await this.#check();
    });
  }

  onStart(command: CommandLine): void {
    this.#commands.push(command);
  }

  /** Call it after each command, and once more when all their processes have been ended. */
  afterCommand(): Promise<void> {
    return this.#inTurn(async () => {
      const started = this.#commands.length;
      if (started === 0) return;
      const areDone = await this.setup.areCommandsDone();
      await this.#check();
      if (areDone) this.#commands = this.#commands.slice(started);
    });
  }

  #locate(): Promise<Locations> {
    this.setup.guarded.forgetLocations();
    return this.setup.guarded.locations();
  }

  #takeBaseline(locations: Locations): void {
    const versions = new Map(locations.paths().map((path) => [path, versionAt(path)]));
    if (this.#seen.size > mostRemembered) this.#seen.clear();
    for (const [path, version] of versions)
      if (version !== absent) this.#seen.add(`${path}\0${fingerprintOf(version)}`);
    this.#baseline = {
      locations,
      versions,
      headLogSize: headLogSize(this.setup.guarded.project),
      stashes: latestStashes(this.setup.guarded.project),
      takenAt: performance.now(),
    };
  }

  /** Parents first. */
  #differences({ locations, versions }: Baseline): GuardedChange[] {
    const changes: GuardedChange[] = [];
    // A file whose name has changed only in case is still the same hook or config, and keeps the baseline's spelling.
    const paths = new Map([...locations.paths(), ...versions.keys()].map((path) => [locations.keyOf(path), path]));
    for (const path of [...paths.values()].sort()) {
      const [before, after] = [versions.get(path) ?? absent, versionAt(path)];
      const kind = locations.kindOf(path);
      if (kind && fingerprintOf(before) !== fingerprintOf(after)) changes.push({ path, kind, before, after });
    }
    return changes;
  }

  #isKnown({ path, after }: GuardedChange, { takenAt }: Baseline): boolean {
    return (
      this.#seen.has(`${path}\0${fingerprintOf(after)}`) || this.setup.guarded.isSettledSince(takenAt, path, after)
    );
  }

  async #check(): Promise<void> {
    const { guarded, access, warn } = this.setup;
    const baseline = this.#baseline;
    const differences = baseline ? this.#differences(baseline) : [];
    if (!baseline || differences.length === 0) return;
    const { gitFolders } = baseline.locations;
    const removedRepositories = gitFolders.filter((folder) => !existsSync(join(folder, "HEAD")));
    const trusted = trustedSince(guarded.project, baseline.headLogSize, baseline.stashes);
    const namers = this.#commands.map(namedBy);
    const toAsk: GuardedChange[] = [];
    const toName: GuardedChange[] = [];
    for (const difference of differences) {
      const { path, kind, after } = difference;
      baseline.versions.set(path, after);
      const isGone = after === absent && removedRepositories.some((folder) => isInside(path, folder));
      if (isGone || this.#isKnown(difference, baseline) || access.gate.allows("guarded", access.patternOf(path)))
        continue;
      const change = await guarded.judge.judge(difference, trusted);
      if (!change) continue;
      const isOwn = [guarded.project.worktree, ...gitFolders].some((folder) => isInside(path, folder));
      const isRepositorys = isOwn && (kind === "hook" || kind === "settings");
      if (isRepositorys || namers.some((names) => names(path))) toAsk.push(change);
      else if (kind !== "installed") toName.push(change);
    }
    if (toName.length > 0)
      warn(
        `${guarded.namesOf(toName)} changed while a command ran. ${whyGuarded} If that was your doing, tell the user.`,
      );
    if (toAsk.length > 0) await this.#putBackAndAsk(toAsk, baseline);
    this.#extend(baseline, await this.#locate());
  }

  /** What has changed may name more files. The others keep their versions, or a change during the prompt would be missed. */
  #extend(baseline: Baseline, locations: Locations): void {
    for (const path of locations.paths())
      if (!baseline.locations.kindOf(path)) baseline.versions.set(path, versionAt(path));
    baseline.locations = locations;
  }

  /** Of git's settings, those that run no program stay as the command left them. */
  async #versionToPutBack({ before, after, keys }: GuardedChange): Promise<Version> {
    const { editor } = this.setup.guarded;
    if (!keys || !after.data) return before;
    const old = await editor.parse(before.data);
    if (changedKeys(old, await editor.parse(after.data)).length === keys.length) return before;
    const data = await editor.withValues(after.data, keys, old);
    return data ? withBytes(after, data) : before;
  }

  #settle(path: string, baseline: Baseline): void {
    const version = versionAt(path);
    baseline.versions.set(path, version);
    this.setup.guarded.settle(path, version);
  }

  async #putBackAndAsk(changes: GuardedChange[], baseline: Baseline): Promise<void> {
    const { guarded, access, warn, watchingGit } = this.setup;
    const replaced = new Replaced(guarded.project);
    const putBack: GuardedChange[] = [];
    for (const change of changes) {
      const version = await this.#versionToPutBack(change).catch(ignoring("mending git's settings"));
      try {
        await watchingGit(() => replaced.putBack(change.path, version ?? change.before));
        this.#settle(change.path, baseline);
        putBack.push(change);
      } catch (error) {
        const why = reasonOf(error);
        warn(
          `A command changed ${guarded.namesOf([change])}, which could not be put back: ${why}. ${whyGuarded} Tell the user.`,
        );
      }
    }
    if (putBack.length === 0) return;

    const paths = putBack.map(({ path }) => path);
    const names = guarded.namesOf(putBack);
    const kept = replaced.folder ? ` What the command wrote is in ${replaced.folder}, for the user to copy.` : "";
    try {
      const reason = `A command changed ${names}. ${whyGuarded} Without your approval it is put back.`;
      await access.guarded(paths, reason, guarded.diffOf(putBack));
    } catch {
      // A person's refusal has ended the run by now, and after a rule's the command's output is still of use.
      warn(
        `A command's change to ${names} was put back: it needs the user's approval, as the permission "guarded".${kept}`,
      );
      return;
    }
    const bringBack = (): GuardedChange[] =>
      putBack.toReversed().filter(({ path }) => !this.#bringBack(path, replaced, baseline));
    const lost = await watchingGit(() => this.setup.asCommand(paths, bringBack));
    if (lost.length === 0) replaced.discard();
    else warn(`The approved change to ${guarded.namesOf(lost)} is not made, since the file has changed again.${kept}`);
  }

  #bringBack(path: string, replaced: Replaced, baseline: Baseline): boolean {
    if (fingerprintOf(versionAt(path)) !== fingerprintOf(baseline.versions.get(path) ?? absent)) return false;
    const isMade = attempt("making an approved change", () => {
      replaced.bringBack(path);
      this.#settle(path, baseline);
      return true;
    });
    return isMade === true;
  }
}
