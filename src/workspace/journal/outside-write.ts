// A write by one of the agent's other tools. It gets a spent journal, so that a run which is watching its commands
// does not take it for theirs.

import { renameSync, rmSync } from "node:fs";
import { eventualPath } from "../../core/files.js";
import { identify } from "../../core/liveness.js";
import { hasPresence } from "../../core/lock.js";
import type { Project } from "../../core/project.js";
import type { Version } from "../change-set/entry.js";
import { inspectQuietly } from "../change-set/entry.js";
import { newRunId } from "./history.js";
import { Journal, openMarker, spentFile, watchersFolder } from "./journal.js";

/** The bytes of a larger file are not kept, since this works on the host's thread. */
const maxBytes = 4 * 1024 * 1024;
/** What a step has for `after` while the tool is at work. */
const unknown: Version = { entry: { kind: "other" } };

export class OutsideWrite {
  readonly #id = newRunId();
  readonly #before: [path: string, version: Version][];

  /** Call it before the tool writes to these absolute paths. */
  constructor(
    private readonly project: Project,
    paths: string[],
  ) {
    this.#before = paths.map(eventualPath).map((path) => [path, inspectQuietly(path, maxBytes)]);
    // A tool may go on for long after it has written, as when it waits for a language server.
    this.#record(() => unknown);
  }

  /** Call it when the tool has ended, also if it has failed. */
  end(): void {
    this.#record((path) => inspectQuietly(path, maxBytes));
  }

  #record(afterOf: (path: string) => Version): void {
    const { project } = this;
    if (!hasPresence(watchersFolder(project))) {
      rmSync(spentFile(project, this.#id), { force: true });
      return;
    }
    const journal = Journal.start(project, { runId: this.#id, sessionID: "" }, identify(process.pid));
    try {
      for (const [path, before] of this.#before) {
        const after = afterOf(path);
        journal.append({ steps: [{ path, before: before.entry, after: after.entry }] }, [before, after]);
      }
      renameSync(journal.file, spentFile(project, this.#id));
    } finally {
      journal.close();
      for (const file of [journal.file, openMarker(project, this.#id)]) rmSync(file, { force: true });
    }
  }
}
