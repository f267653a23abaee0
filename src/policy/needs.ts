// What an operation says that it needs. The dispatcher resolves each path and asks the gate before the handler runs.
import type { Target } from "../core/paths.js";

export interface PathNeed {
  kind: "read" | "reach" | "change";
  path: string;
  /** Whether a link in the last part is followed. */
  follow: boolean;
  intent: "read" | "change";
  /** If it is a folder, the rules are asked about what is in it, and not about the folder above. */
  enters?: boolean;
}

export interface SearchNeed {
  kind: "search";
  path: string;
  permission: "glob" | "grep";
  pattern: string;
}

export interface RunNeed {
  kind: "run";
  /** A command line, or a program with its arguments. */
  command: string | string[];
  cwd?: string;
  env?: Record<string, string>;
}

export interface UseNeed {
  kind: "use";
  permission: string;
  pattern: string;
  metadata?: Record<string, unknown>;
  /** What an answer of "always" allows. Default: every pattern. */
  always?: string;
}

export type Need = PathNeed | SearchNeed | RunNeed | UseNeed;

/** What the handler is given for each of its needs: the path, or a command's folder if it named one. */
export type Granted<Needs> = {
  [Index in keyof Needs]: Needs[Index] extends PathNeed | SearchNeed ? Target : Target | undefined;
};

type PathOptions = Partial<Pick<PathNeed, "follow" | "intent" | "enters">>;

export const mayRead = (path: string, options?: PathOptions): PathNeed => ({
  kind: "read",
  path,
  follow: true,
  intent: "read",
  ...options,
});

/** To learn what is there. */
export const mayReach = (path: string, options?: PathOptions): PathNeed => ({
  ...mayRead(path, options),
  kind: "reach",
});

/** `edit` is asked for each path of the change set, with its diff, when the workspace applies it. */
export const mayChange = (path: string, options?: PathOptions): PathNeed => ({
  ...mayRead(path, options),
  kind: "change",
  intent: "change",
});

export const maySearch = (path: string, permission: "glob" | "grep", pattern: string): SearchNeed => ({
  kind: "search",
  path,
  permission,
  pattern,
});

export const mayRun = (command: RunNeed["command"], where?: Pick<RunNeed, "cwd" | "env">): RunNeed => ({
  kind: "run",
  command,
  cwd: where?.cwd,
  env: where?.env,
});

export const mayUse = (permission: string, pattern: string, metadata?: UseNeed["metadata"]): UseNeed => ({
  kind: "use",
  permission,
  pattern,
  metadata,
});
