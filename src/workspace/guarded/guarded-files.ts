// What all of a host's runs in one project share of its guarded files.

import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { clip, some } from "../../core/text.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Version } from "../change-set/entry.js";
import { SettingsEditor } from "./git-settings.js";
import { type GuardedChange, Judge } from "./judge.js";
import { Locations } from "./locations.js";
import { fingerprintOf } from "./versions.js";

/** A script may write thousands of files, and finding the guarded ones for each would cost more than the write. */
const freshMs = 1_000;
const mostDiffs = 20;

export class GuardedFiles {
  readonly editor: SettingsEditor;
  readonly judge: Judge;
  readonly #settled = new Map<string, { at: number; fingerprint: string }>();
  #found: { at: number; locations: Promise<Locations> } | undefined;

  constructor(
    readonly project: Project,
    query: () => Promise<GitQuery>,
    private readonly optionsFile?: string,
  ) {
    this.editor = new SettingsEditor(project, query);
    this.judge = new Judge(project, this.editor, query);
  }

  locations(): Promise<Locations> {
    const at = performance.now();
    if (this.#found && at - this.#found.at < freshMs) return this.#found.locations;
    this.#found = { at, locations: Locations.find(this.project, this.editor, this.optionsFile) };
    return this.#found.locations;
  }

  /** A guarded file may have changed, and now name others. */
  forgetLocations(): void {
    this.#found = undefined;
  }

  /** The path is approved to hold this, or was put back to it. A command that is running must not get the blame. */
  settle(path: string, version: Version): void {
    this.#settled.set(path, { at: performance.now(), fingerprint: fingerprintOf(version) });
  }

  isSettledSince(time: number, path: string, version: Version): boolean {
    const settled = this.#settled.get(path);
    return settled !== undefined && settled.at >= time && settled.fingerprint === fingerprintOf(version);
  }

  namesOf(changes: Pick<GuardedChange, "path" | "keys">[]): string {
    const nameOf = ({ path, keys }: Pick<GuardedChange, "path" | "keys">): string =>
      clip(shownPath(this.project, path), 80) + (keys ? ` (${clip(some(keys, 3), 80)})` : "");
    return some(changes.map(nameOf), 3);
  }

  diffOf(changes: GuardedChange[]): string {
    return changes
      .slice(0, mostDiffs)
      .map(({ path, before, after }) => unifiedDiff(shownPath(this.project, path), before, after))
      .join("");
  }
}

export const whyGuarded = "Such a file sets the rules, or runs outside the sandbox.";
