// What is known, before a command starts, to go wrong for it in the sandbox.

import { isInside } from "../../core/paths.js";
import { inheritedEnvironment } from "../../core/secrets.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import { invocationsOf } from "../../policy/shell-names.js";
import type { CommandPlace } from "../../sandbox/commands.js";
import { runProgram } from "../../sandbox/launcher.js";
import { layout } from "../../sandbox/mounts.js";
import { hiddenLogin } from "../../sandbox/obstacles/hidden-login.js";
import { type AskGit, blindHook, mayRunHooks } from "../../sandbox/obstacles/hooks.js";
import { installOf } from "../../sandbox/obstacles/installs.js";
import { decodedFile, type Obstacle, type Sights, shownAt, type Variables } from "../../sandbox/obstacles/sight.js";
import type { Call } from "../handler.js";

export type Foreseeing = Pick<Call, "workspace" | "sandbox" | "commands" | "signal">;

function gitQuerying({ workspace, sandbox, signal }: Foreseeing): AskGit {
  return async (args, cwd) => {
    const { argv, ...launch } = workspace.layout.forHelper({ ...(await sandbox.forGitQueries()), cwd });
    const { stdout } = await runProgram([...argv, ...args], { ...launch, maxBytes: 65_536, timeLimit: 20_000, signal });
    return stdout.toString();
  };
}

async function firstObstacle(
  command: string,
  env: Variables | undefined,
  place: CommandPlace,
  call: Foreseeing,
): Promise<Obstacle | undefined> {
  const { worktree } = place;
  // A named sandbox is meant to have nothing of the user's, and most commands need not even be parsed.
  if (!worktree || !/git|npm|yarn|bun|pip|uv/.test(command)) return undefined;
  const onHost = (path: string): string => {
    if (!isInside(path, worktree)) return path;
    return attempt("locating what may be a path", () => call.workspace.layout.locate(path, "read", false).real) ?? path;
  };

  for (const invocation of invocationsOf({ text: command, cwd: place.cwd })) {
    const install = installOf(invocation);
    if (!install && !mayRunHooks(invocation)) continue;
    const { confinement, env: confinedEnv, realPlaces } = await call.commands.setupOf(place);
    if (!confinement) return undefined;
    const mounts = layout(confinement.profile);
    const own = { ...env, ...invocation.variables };
    const readShown = (path: string): string => {
      const shown = shownAt(mounts, path);
      return shown ? decodedFile(onHost(shown)) : "";
    };
    const sights: Sights = {
      inside: { env: { ...confinedEnv, ...realPlaces, ...own }, read: readShown },
      outside: { env: { ...inheritedEnvironment(), ...own }, read: (path) => decodedFile(onHost(path)) },
      mounts,
      worktree,
      onHost,
    };
    const obstacle = install
      ? await hiddenLogin(install, sights, confinement.enforcer, call.signal)
      : await blindHook(invocation, sights, gitQuerying(call));
    if (obstacle) return obstacle;
  }
  return undefined;
}

/** Settings that cannot be understood are for the command itself to complain of. A parser's message may quote them. */
export const foreseeObstacle: typeof firstObstacle = (...given) =>
  firstObstacle(...given).catch(({ name }: Error) => traceIgnored("foreseeing an obstacle", name));
