// The host, as the SDK's clients see it.
import type { Policy } from "../policy/rules.js";
import type { InputOf, Operation, OutputOf } from "./operation.js";

/** What the SDK needs to read the project without asking the host. */
export interface LocalAccess {
  /** What the patterns of `read` are relative to. */
  patternRoot: string;
  readPolicy: Policy;
  /** The host's own records, in case the project holds them. */
  hidden: string;
  heedsCaseThroughout: boolean;
}

export interface View {
  directory: string;
  worktree: string;
  tmp: string;
  /** What ~ means, if not the user's home folder. */
  home?: string;
  sessionID: string;
  local?: LocalAccess;
  /** Whether changes may wait for approval, so that the disk does not have them yet. */
  mayBePending?: boolean;
  /** Folders that `node:fs` reads in a runner without the gate, such as those of packages. */
  ownFolders?: string[];
  /** The namespaces of `tools`, with their names where those are known without connecting. */
  tools?: Record<string, string[] | null>;
}

/** What goes with every call. */
export interface CallEnvelope {
  /** Default: the project. */
  workspace?: string;
  transaction?: number;
  /** Cancels this call alone. */
  signal?: AbortSignal;
}

/** All that the SDK can do to the world. In a worker it is a channel; in `createSdk` it is the dispatcher itself. */
export interface Connection {
  readonly view: View;
  send(name: string, input: unknown, envelope: CallEnvelope): Promise<unknown>;
  /** Adds a line to the run's result. */
  note(text: string): void;
}

/** A connection to one workspace, typed and checked by each operation's declaration. */
export interface Host extends Omit<Connection, "send"> {
  call<Declared extends Operation>(
    operation: Declared,
    input: InputOf<Declared>,
    signal?: AbortSignal,
  ): Promise<OutputOf<Declared>>;
}
