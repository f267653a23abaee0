// While a script starts and looks for its declaration, a server can already take in what has been edited.
import { setTimeout as sleep } from "node:timers/promises";
import { lstatOrNothing } from "../../core/files.js";
import { inSlices } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import { commandLine } from "../../policy/shell-words.js";
import type { Call } from "../../sdk/handler.js";
import { uriOf } from "./documents.js";
import type { LanguageServer } from "./server.js";
import type { FileChanges } from "./stamps.js";
import { fileChange, isSetting, stampOf } from "./stamps.js";
import { Tree } from "./tree.js";

/** Only the files that it has open. The call that follows looks at all the rest. */
async function tellOfEdits(server: LanguageServer, tree: Tree, signal: AbortSignal): Promise<void> {
  const edited = new Map<string, string>();
  const look = (path: string): void => {
    if (!server.stamps.has(path) || isSetting(server.choice, path)) return;
    const stat = lstatOrNothing(tree.onHost(path));
    if (stat?.isFile() && stampOf(stat) !== server.stamps.get(path)) edited.set(path, stampOf(stat));
  };
  await inSlices(server.documents.paths, look, signal);
  const [first] = edited.keys();
  if (first === undefined) return;
  const changes: FileChanges = new Map(Array.from(edited.keys(), (path) => [path, fileChange.changed]));
  await server.announce(changes, tree);
  for (const [path, stamp] of edited) server.stamps.set(path, stamp);
  if (!server.capabilities.hoverProvider) return;
  // A server parses nothing until it is asked something.
  const params = { textDocument: { uri: uriOf(first) }, position: { line: 0, character: 0 } };
  server.connection.request("textDocument/hover", params, signal).catch(ignoring("waking a language server"));
}

/** It starts no server, asks nobody, and waits for no answer. */
export async function wake(call: Call, key: string): Promise<void> {
  // A held change would be taken for the file's text, though it may never be made.
  // The runner has just been sent its script, and gets this processor first.
  await sleep(1);
  const { access, languageServers, workspace, signal } = call;
  await languageServers.inTurn(key, async (server) => {
    if (!server?.connection.isAlive || !server.isUsable) return;
    if (!access.runsAnyCommand || !access.gate.allows("bash", commandLine(server.choice.command))) return;
    await tellOfEdits(server, new Tree(workspace), signal);
  });
}
