// The host's half of an operation.

import type { LanguageServers } from "../code/servers/pool.js";
import type { LanguageServerSetting } from "../code/servers/settings.js";
import type { Target } from "../core/paths.js";
import type { Project } from "../core/project.js";
import type { Databases } from "../db/databases.js";
import type { Jobs, Session } from "../jobs/jobs.js";
import type { Access } from "../policy/access.js";
import type { Granted, Need } from "../policy/needs.js";
import type { Commands } from "../sandbox/commands.js";
import type { Enforcer } from "../sandbox/enforcer.js";
import type { SandboxPlan } from "../sandbox/plan.js";
import type { Envelope, SessionForks, Workspace } from "../workspace/workspace.js";
import type { SubAgents } from "./agent/sub-agents.js";
import type { Image } from "./image/contract.js";
import type { InputOf, Operation, OutputOf } from "./operation.js";
import { planned } from "./operation.js";
import type { Toolbox } from "./tools/toolbox.js";

/** Keeps secrets from a model. */
export interface Masking {
  mask(text: string): Promise<string>;
  /** The masks in `content` that stand for a secret. */
  masksIn(content: string | Buffer): Promise<string[]>;
}

/** What a handler can use. Each takes only its own part, by destructuring or with `Pick`. */
export interface Call extends Envelope {
  /** The one that the envelope names. */
  workspace: Workspace;
  project: Project;
  session: Session & { tmp: string };
  /** For rules that filter an answer, or that apply to something which turns up on the way. */
  access: Access;
  commands: Commands;
  sandbox: SandboxPlan;
  /** Its path, where the run is confined. */
  enforcer: Enforcer | undefined;
  jobs: Jobs;
  forks: SessionForks;
  tools: Toolbox;
  languageServers: LanguageServers;
  /** OpenCode's own, where it has one. */
  lspSetting?: LanguageServerSetting;
  /** What a run has left of its time. */
  remainingMs?(): number;
  databases: Databases;
  masks: Masking;
  images: Image[];
  agents: SubAgents;
  /** False in `createSdk`, which has no deadline and no result. */
  isRun: boolean;
  /** Adds a line to the run's result. */
  note(text: string): void;
}

/** A large reply is given as a function, and is made only once the runner has room for it. */
export type Answer<T> = T | (() => T | Promise<T>);

/** What the handler of a `planned` operation gives. `run` is called only if the gate allows all of `needs`. */
export interface Plan<Output> {
  needs: Need[];
  /** Where the paths of `needs` lie, if not in the call's own workspace. */
  workspace?: Workspace;
  run(targets: (Target | undefined)[]): Promise<Answer<Output>>;
}

export type Handler<Declared extends Operation> = Declared["needs"] extends (input: never) => infer Needs
  ? (input: InputOf<Declared>, call: Call, targets: Granted<Needs>) => Promise<Answer<OutputOf<Declared>>>
  : (input: InputOf<Declared>, call: Call) => Promise<Plan<OutputOf<Declared>>>;

export interface Served {
  operation: Operation;
  plan(input: unknown, call: Call): Promise<Plan<unknown>> | Plan<unknown>;
}

/** Joins a namespace's operations with a handler for each. */
export function serve<Operations extends Record<string, Operation>>(
  operations: Operations,
  handlers: { [Key in keyof Operations]: Handler<Operations[Key]> },
): Served[] {
  return Object.entries(operations).map(([key, operation]) => {
    const handler = handlers[key] as (input: unknown, call: Call, targets?: unknown) => Promise<never>;
    const needs = operation.needs as ((input: unknown) => Need[]) | typeof planned;
    if (needs === planned) return { operation, plan: handler };
    return {
      operation,
      plan: (input, call) => ({ needs: needs(input), run: (targets) => handler(input, call, targets) }),
    };
  });
}
