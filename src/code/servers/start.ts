import { startProcess } from "../../sandbox/launcher.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";
import { languageServerProfile } from "../../sandbox/profiles.js";
import { runtimeCommand, runtimeSwitches } from "../../sandbox/runtime.js";
import type { ServerCall } from "./call.js";
import { dialectOf } from "./dialects.js";
import type { ServerChoice } from "./find.js";
import { withOwnPackage } from "./own-package.js";
import type { Tree } from "./tree.js";

/** Starts the server like one of the workspace's commands, but with no network and none of the user's files writable. */
export async function startServer(
  { session, signal }: ServerCall,
  tree: Tree,
  choice: ServerChoice,
): Promise<ProcessTree> {
  const setup = await tree.place.setup();
  signal.throwIfAborted();
  const env = { ...setup.env, ...dialectOf(choice).env?.(session.tmp), ...choice.switches, ...choice.env };
  const cwd = choice.root;
  const pipes = ["pipe", "pipe", "pipe"] as const;
  const { argv, programs } = setup.confinement
    ? withOwnPackage(choice, tree.root, setup.confinement.profile.secrets)
    : choice;
  const confinement = setup.confinement && {
    ...setup.confinement,
    profile: languageServerProfile(setup.confinement.profile, session.tmp, programs),
  };
  if (confinement?.enforcer.isolates) return startProcess(argv, { confinement, cwd, env }, [...pipes]);
  const wardensOwn = Object.keys(runtimeSwitches).filter((name) => !(name in env));
  const watched = [...runtimeCommand("warden.cjs"), JSON.stringify(wardensOwn), ...argv];
  return startProcess(watched, { confinement, cwd, env: { ...env, ...runtimeSwitches } }, [...pipes]);
}
