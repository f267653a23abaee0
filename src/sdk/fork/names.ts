// How an envelope names a fork. No named sandbox can have a colon in its name.
const prefix = "fork:";

export const forkWorkspace = (id: string): string => prefix + id;

/** Undefined for the project and for a named sandbox. */
export const forkIdOf = (workspace: string | undefined): string | undefined =>
  workspace?.startsWith(prefix) ? workspace.slice(prefix.length) : undefined;
