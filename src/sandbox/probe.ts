import { runProgram } from "./launcher.js";
import { findProgram } from "./machine.js";
import { probeProfile } from "./profiles.js";

export type Probe = { ok: true; bwrap: string } | { ok: false; cause: string; remedy: string };

/** bwrap exits with 1 whatever went wrong, so its words are all there is to go by. */
export function diagnose(stderr: string): Probe {
  const cause = `bwrap cannot start (${stderr.trim().split("\n")[0]})`;
  if (/mount proc/i.test(stderr)) {
    return {
      ok: false,
      cause,
      remedy: "This container masks /proc: start it with --security-opt systempaths=unconfined.",
    };
  }
  if (/uid map|RTM_NEWADDR|loopback/i.test(stderr)) {
    return {
      ok: false,
      cause,
      remedy:
        "AppArmor restricts user namespaces, as on Ubuntu 24.04: give bwrap a profile with the userns rule in /etc/apparmor.d, such as bwrap-userns-restrict from apparmor-profiles.",
    };
  }
  return {
    ok: false,
    cause,
    remedy:
      "Allow unprivileged user namespaces (sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces above 0; in Docker, --security-opt seccomp=unconfined).",
  };
}

async function start(bwrap: string): Promise<Probe> {
  const confinement = { bwrap, profile: probeProfile() };
  // Even NixOS has this one program at a fixed path.
  const { exitCode, stderr } = await runProgram(["/bin/sh", "-c", ":"], {
    confinement,
    cwd: "/",
    env: {},
    maxBytes: 8_192,
    timeLimit: 10_000,
  });
  return exitCode === 0 ? { ok: true, bwrap } : diagnose(stderr);
}

const probes = new Map<string, Promise<Probe>>();

/** Whether bwrap works here, found by starting it once. */
export async function probeBwrap(): Promise<Probe> {
  if (process.platform !== "linux") {
    return {
      ok: false,
      cause: "bwrap exists only on Linux",
      remedy: "Use Linux, WSL 2 or a container to confine runs.",
    };
  }
  const bwrap = findProgram("bwrap");
  if (!bwrap) {
    return {
      ok: false,
      cause: "bwrap is not on PATH",
      remedy: "Install the bubblewrap package, as with apt install bubblewrap.",
    };
  }
  const probe = probes.get(bwrap) ?? start(bwrap);
  probes.set(bwrap, probe);
  return probe;
}
