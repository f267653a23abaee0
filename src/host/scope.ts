import { setMaxListeners } from "node:events";
import { CodeModeError } from "../core/errors.js";
import { Pending } from "../core/queues.js";
import { Access } from "../policy/access.js";
import type { Authority } from "../policy/authority.js";
import { Gate } from "../policy/gate.js";
import { Commands } from "./commands/commands.js";
import { projectSpace, type Space } from "./files/space.js";
import { Recorder } from "./journal/recorder.js";
import type { Sealed } from "./journal/seal.js";
import type { HostSession } from "./session.js";
import type { Site } from "./site.js";
import type { Image } from "./types.js";

/** What only a run has. Without it, as in `createSdk`, each change is an undo step of its own. */
export interface RunControl {
  runId: string;
  description?: string;
  remainingMs(): number;
  /** Stops the run's clock while a person is asked, and starts it again. */
  pause(paused: boolean): void;
  /** Ends the run, whatever the script does. */
  onRefusal(error: CodeModeError): void;
  note(text: string): void;
}

/** How long an effect that ignores the abort may hold up the end of a run. */
const settleMs = 2_000;

/** The host's side of one run, or of one `createSdk`: its permissions, changes and commands. */
export class Scope {
  readonly gate: Gate;
  readonly access: Access;
  readonly space: Space;
  readonly recorder: Recorder;
  readonly commands: Commands;
  readonly images: Image[] = [];
  readonly pending = new Pending();
  readonly #ending = new AbortController();
  /** Aborts when the run ends. */
  readonly signal: AbortSignal = this.#ending.signal;

  constructor(
    readonly site: Site,
    readonly session: HostSession,
    authority: Authority,
    /** Its path, where this scope is confined. */
    readonly bwrap: string | undefined,
    readonly run?: RunControl,
  ) {
    setMaxListeners(0, this.signal);
    this.gate = new Gate(authority, session.granted, this.signal, run);
    this.access = new Access(this.gate, site.project, authority.patternRoot ?? site.project.worktree);
    this.space = projectSpace(site, session.tmp, bwrap !== undefined);
    this.recorder = new Recorder(this);
    this.commands = new Commands(this);
  }

  note(text: string): void {
    this.run?.note(text);
  }

  /** Lets no more effects begin. */
  abort(): void {
    this.#ending.abort(new CodeModeError("ABORTED", this.run ? "the run has ended." : "this SDK has been disposed."));
  }

  #settled(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, settleMs);
      void this.pending.drained().then(() => resolve(clearTimeout(timer)));
    });
  }

  /** Ends every command, takes back an open transaction, and tells what has changed. */
  async finish(status: string): Promise<Sealed> {
    this.abort();
    // With no process left to change anything, the sandbox can come down while the files are compared.
    const isQuiet = this.pending.isIdle && (await this.commands.areDone());
    const ending = this.commands.end();
    if (!isQuiet) await ending;
    if (!this.pending.isIdle) await this.#settled();
    return this.recorder.finish(status).finally(() => ending);
  }
}
