// Chooses the enforcer, by trying each that this system could have.

import type { Enforcer } from "./enforcer.js";
import { runProgram } from "./launcher.js";
import { findProgram } from "./machine.js";
import { faultOf } from "./path-rules/effects.js";
import { probeProfile } from "./profiles.js";
import { runtimeCommand, runtimeSwitches } from "./runtime.js";

export interface Lack {
  cause: string;
  remedy: string;
}

/** Without an `enforcer` runs are unconfined. `lack` says why there is none, or none with mounts. */
export type Probe = { enforcer: Enforcer; lack?: undefined } | { enforcer?: Enforcer; lack: Lack };

/** bwrap exits with 1 whatever went wrong, so its words are all there is to go by. */
export function diagnose(stderr: string): Lack {
  const cause = `bwrap cannot start (${stderr.trim().split("\n")[0]})`;
  if (/mount proc/i.test(stderr)) {
    return {
      cause,
      remedy: "This container masks /proc: start it with --security-opt systempaths=unconfined.",
    };
  }
  if (/uid map|RTM_NEWADDR|loopback/i.test(stderr)) {
    return {
      cause,
      remedy:
        "AppArmor restricts user namespaces, as on Ubuntu 24.04: give bwrap a profile with the userns rule in /etc/apparmor.d, such as bwrap-userns-restrict from apparmor-profiles.",
    };
  }
  return {
    cause,
    remedy:
      "Allow unprivileged user namespaces (sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces above 0; in Docker, --security-opt seccomp=unconfined).",
  };
}

async function start(bwrap: string): Promise<Probe> {
  const enforcer: Enforcer = { name: "bwrap", program: [bwrap], hasMounts: true, isolates: true };
  const confinement = { enforcer, profile: probeProfile() };
  // Even NixOS has this one program at a fixed path.
  const { exitCode, stderr } = await runProgram(["/bin/sh", "-c", ":"], {
    confinement,
    cwd: "/",
    env: {},
    maxBytes: 8_192,
    timeLimit: 10_000,
  });
  return exitCode === 0 ? { enforcer } : { lack: diagnose(stderr) };
}

const probes = new Map<string, Promise<Probe>>();

/** Each enforcer is tried once. */
function once(key: string, probe: () => Promise<Probe>): Promise<Probe> {
  const probing = probes.get(key) ?? probe();
  probes.set(key, probing);
  return probing;
}

async function probeBwrap(): Promise<Probe> {
  const bwrap = findProgram("bwrap");
  if (bwrap) return once(bwrap, () => start(bwrap));
  const remedy = "Install the bubblewrap package, as with apt install bubblewrap.";
  return { lack: { cause: "bwrap is not on PATH", remedy } };
}

/** Tries an enforcer that has only rules on paths. `lack` is why bwrap does not serve. */
function probeRules(name: Enforcer["name"], program: string[], { cause, remedy }: Lack): Promise<Probe> {
  const enforcer: Enforcer = { name, program, hasMounts: false, isolates: false, onlyGrants: name === "Landlock" };
  return once(`${name} ${cause}`, async () => {
    const fault = await faultOf(enforcer);
    if (!fault) return { enforcer, lack: { cause, remedy } };
    return { lack: { cause: `${cause}, and ${name} does not work (${fault})`, remedy } };
  });
}

function landlockHelper(): string[] {
  const switches = Object.entries(runtimeSwitches).map(([name, value]) => `${name}=${value}`);
  return ["/usr/bin/env", ...switches, ...runtimeCommand("landlock.cjs")];
}

/** `isRequired` takes only bwrap on Linux. On macOS only it takes Seatbelt, which has not been run on a Mac. */
export async function probeEnforcer(isRequired: boolean): Promise<Probe> {
  if (process.platform === "linux") {
    const probe = await probeBwrap();
    return probe.lack && !isRequired ? probeRules("Landlock", landlockHelper(), probe.lack) : probe;
  }
  const lack = { cause: "bwrap exists only on Linux", remedy: "Use Linux, WSL 2 or a container to confine runs." };
  if (process.platform !== "darwin") return { lack };
  if (isRequired) return probeRules("Seatbelt", ["/usr/bin/sandbox-exec"], lack);
  return { lack: { ...lack, remedy: `${lack.remedy} Or set sandbox.mode to "required" to try Seatbelt.` } };
}
