import { setMaxListeners } from "node:events";
import { check } from "../core/validate.js";
import { Calls } from "./calls.js";
import { LastReads } from "./fs/last-reads.js";
import { LocalFiles } from "./fs/local.js";
import type { Connection, Host, View } from "./host.js";

/** What each client is built from. */
export interface Context {
  connection: Connection;
  host: Host;
  calls: Calls;
  local: LocalFiles;
  /** Only for the project's own files. */
  lastReads?: LastReads;
  /** Hears of each file that is read. */
  onRead?(path: string): void;
}

/** `view`, but inside a fork's body that of the fork. */
const followingForks = (view: View, calls: Calls): View =>
  new Proxy(view, { get: (own, name: keyof View) => (calls.fork?.view ?? own)[name] });

/** Pass the `calls` of an existing SDK to make a second one, on another workspace, that the same run waits for. */
export function contextOf(connection: Connection, calls = new Calls(), workspace?: string): Context {
  const { note } = connection;
  const view = workspace === undefined ? followingForks(connection.view, calls) : connection.view;
  const local = new LocalFiles(view);
  const call: Host["call"] = async (operation, input, signal) => {
    // One signal may well be meant for many calls.
    if (signal instanceof AbortSignal) setMaxListeners(0, signal);
    const transaction = operation.changes ? calls.transaction : undefined;
    const envelope = { workspace: workspace ?? calls.fork?.workspace, transaction, signal };
    local.onCall(operation);
    try {
      return (await connection.send(operation.name, check(operation.input, input, "options"), envelope)) as never;
    } finally {
      if (!operation.keepsFolders) local.forget();
    }
  };
  const lastReads = workspace === undefined ? new LastReads(view, calls) : undefined;
  return { connection, host: { view, note, call }, calls, local, lastReads };
}

/** For a search that a call makes for its own ends. The script did not word it, and could follow no advice about it. */
export const withoutNotes = (context: Context): Context => ({ ...context, host: { ...context.host, note() {} } });
