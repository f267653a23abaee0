// npm holds the user's tokens, so it works in a folder of the host's own and sees nothing of the project.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import ini from "ini";
import { homeFolder } from "../../core/home.js";
import { hideLogins } from "../../core/redact.js";
import { inheritedEnvironment } from "../../core/secrets.js";
import { tail } from "../../core/text.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import { confine, runProgram } from "../../sandbox/launcher.js";
import { npmProfile } from "../../sandbox/profiles.js";
import { runtimeSwitches } from "../../sandbox/runtime.js";
import type { JobsProject } from "../job.js";
import { jobLimits } from "../limits.js";
import { findNode, isPackageProgram, npmCommand } from "./programs.js";

export interface NpmSetup {
  enforcer: Enforcer | undefined;
  /** The user's own .npmrc. */
  npmrc: string;
  timeLimit(): number;
  /** Called after each run of npm. */
  onNpm(exitCode: number, durationMs: number): void;
  signal: AbortSignal;
}

const secretKey = /(^|:|_)(_auth|_authtoken|_password|password|token|key|otp)$/i;
const fileKey = /(^|:|_)(cafile|certfile|keyfile|globalconfig)$|^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** These override the user's settings, which may be meant for other installs. */
const flags = [
  ...["--ignore-scripts", "--omit-lockfile-registry-resolved", "--install-links=false"],
  ...["--global=false", "--location=project", "--dry-run=false", "--package-lock", "--package-lock-only=false"],
  ...["--lockfile-version=3", "--install-strategy=hoisted", "--save", "--workspaces=false"],
  ...["--no-audit", "--no-fund", "--no-update-notifier", "--no-progress", "--color=false", "--logs-max=0"],
  // npm's own waits between tries would outlast a run, and hide why the registry cannot be reached.
  ...["--fetch-retry-mintimeout=500", "--fetch-retry-maxtimeout=2000"],
];

/**
 * Loaded into npm. A registry's package needs no other program, but a dependency of one can name a git source or a
 * folder, and some versions of npm run the `prepare` script of those whatever --ignore-scripts says.
 */
const noPrograms = `if (require("fs").realpathSync(process.argv[1] ?? ".").endsWith("npm-cli.js")) {
  require("child_process").ChildProcess.prototype.spawn = () => {
    throw new Error("a dependency needs git or a script to be run, which is refused");
  };
}`;

/** The user's settings and variables, with each ${NAME} filled in. */
function settingsOf(npmrc: string): [string, string][] {
  const own = Object.entries(existsSync(npmrc) ? ini.parse(readFileSync(npmrc, "utf8")) : {});
  const filled = (value: unknown): string =>
    String(value).replace(/\$\{(\w+)\??\}/g, (_, name) => process.env[name] ?? "");
  return [...own, ...Object.entries(process.env)].map(([key, value]) => [key, filled(value)]);
}

/** A registry can repeat a token in its error, and npm prints that. */
function withoutSecrets(text: string, settings: [string, string][]): string {
  const values = settings.filter(([key]) => secretKey.test(key)).map(([, value]) => value);
  return hideLogins(text, values, 6).replace(/(\w:\/\/)[^\s/]+@/g, "$1[hidden]@");
}

/** Installs what the package.json in `folder` asks for. Exit code 124 is a timeout. */
export async function runNpm(
  home: JobsProject,
  folder: string,
  setup: NpmSetup,
): Promise<{ exitCode: number; output: string }> {
  const { enforcer, npmrc, signal } = setup;
  const node = await findNode(enforcer);
  const npm = npmCommand(node);
  const preload = join(folder, "no-programs.cjs");
  writeFileSync(preload, noPrograms);
  const settings = settingsOf(npmrc);
  const [cache, tmp] = [join(home.caches, "npm"), join(folder, "tmp")];
  for (const made of [cache, tmp]) mkdirSync(made, { recursive: true, mode: 0o700 });
  const named = settings.filter(([key]) => fileKey.test(key)).map(([, path]) => path.replace(/^~(?=\/)/, homeFolder));
  const path = [dirname(node), ...(process.env.PATH ?? "").split(delimiter)];
  const inherited = Object.entries(inheritedEnvironment()).filter(
    ([name]) => !(name in runtimeSwitches) && !/^(NODE_OPTIONS|NODE_PATH)$/i.test(name),
  );
  const places = [`--cache=${cache}`, `--userconfig=${enforcer?.hasMounts ? "/.npmrc" : npmrc}`];
  const started = performance.now();
  const { exitCode, stdout, stderr } = await runProgram([...npm, "install", ...places, ...flags], {
    confinement: confine(enforcer, () => npmProfile(npmrc, named, [folder, cache], [node, ...npm])),
    cwd: folder,
    env: {
      ...(Object.fromEntries(inherited) as Record<string, string>),
      PATH: path.filter((entry) => isAbsolute(entry) && !isPackageProgram(entry)).join(delimiter),
      TMPDIR: tmp,
      NODE_OPTIONS: `--require ${JSON.stringify(preload)}`,
    },
    maxBytes: jobLimits.installOutputBytes,
    timeLimit: Math.ceil(setup.timeLimit()),
    signal,
  });
  setup.onNpm(exitCode, Math.round(performance.now() - started));
  return { exitCode, output: tail(withoutSecrets(`${stdout}${stderr}`, settings), jobLimits.installLogBytes) };
}
