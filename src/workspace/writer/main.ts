// The writer: a process of the workspace's own. It keeps the work off the host's thread, and when the host dies it
// finishes the file in hand, which is what makes it safe to write in place.

import { CodeModeError } from "../../core/errors.js";
import { settlesWithin } from "../../core/queues.js";
import { respond } from "../../core/requests/responder.js";
import { rememberDisk } from "../../core/spelling.js";
import { Snapshots } from "../files/snapshots.js";
import { ProjectLock } from "../journal/project-lock.js";
import { removeCopies } from "../pending/copies.js";
import { writerHandlers } from "./handlers.js";
import type { WriterSetup } from "./messages.js";
import { setupVariable } from "./messages.js";
import { Recordings } from "./recordings.js";

/** How long it may take to record what commands had changed, once the host has gone. */
const lastWorkMs = 30_000;

const setup: WriterSetup = JSON.parse(process.env[setupVariable] as string);
rememberDisk(setup.project);
const parent = process.ppid;
const lock = new ProjectLock(setup.project);
const snapshots = new Snapshots(setup.project);

let isLeaving = false;

/** Once the host has gone nobody would hear of a change, so none is begun, and the one in hand is taken back. */
function betweenFiles(): void {
  if (isLeaving || process.ppid !== parent) throw new CodeModeError("ABORTED", "the host has gone.");
}

const shared = { snapshots, lock, betweenFiles };
const recordings = new Recordings(setup, shared);

function leave(): void {
  if (isLeaving) return;
  isLeaving = true;
  void settlesWithin(recordings.abandon(), lastWorkMs).then(() => process.exit(0));
}

process.on("exit", () => lock.release());
process.on("exit", removeCopies);
process.on("exit", () => snapshots.close());
// These signals are meant for the host. Ignoring them lets the writer finish its file, and leave when the host does.
for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) process.on(name, () => {});
process.title = "code-mode-writer";
respond(writerHandlers(setup.project, recordings, shared), leave);
