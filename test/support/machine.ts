import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const packageRoot = fileURLToPath(new URL("../../", import.meta.url));
export const cli = `${packageRoot}dist/cli.js`;
export const library = `${packageRoot}dist/index.js`;

const hosts = `${packageRoot}test/hosts/node_modules`;
const platform = `${process.platform}-${process.arch}`;
export const programs = {
  bun: `${hosts}/@oven/bun-${platform.replace("arm64", "aarch64")}/bin/bun`,
  opencode1: `${hosts}/opencode-${platform}/bin/opencode`,
  codex: `${hosts}/@openai/codex/bin/codex.js`,
  gemini: `${hosts}/@google/gemini-cli/bundle/gemini.js`,
  pnpm: `${hosts}/pnpm/bin/pnpm.cjs`,
  yarn: `${hosts}/@yarnpkg/cli-dist/bin/yarn.js`,
  opencode2: `${hosts}/@opencode/cli-${platform}/bin/opencode`,
};

/** The runtimes that the package runs on, each with the tags of a test that uses it. */
export const runtimes = [
  { runtime: "node", tags: [] },
  { runtime: "bun", tags: ["slow"] },
];

/** False in the pass of .ci/run where user namespaces are refused, so that Landlock confines. */
export const hasMounts = process.env.TEST_ENFORCER !== "landlock";

/** What `sandbox.mode` has to be for a test's runs to be confined. */
export const confinedMode = hasMounts ? "required" : "auto";

/** Options of bwrap that make an ordinary user who may make no user namespace, as on Ubuntu 24.04 and in Docker. */
export const withoutNamespaces = "--dev-bind / / --unshare-user --disable-userns --uid 1000 --cap-drop ALL".split(" ");

/** How to tell that a program works, where --version does not. */
const trials = {
  bwrap: ["--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true"],
  go: ["version"],
  tmux: ["-V"],
  python3: ["-c", "import ensurepip"],
};

function whyMissing(need) {
  if (need.startsWith("/")) return existsSync(need) ? "" : `${need} is not installed: see .ci/run`;
  if (need in programs) return existsSync(programs[need]) ? "" : `${need} is not installed: run npm run test:hosts`;
  const { status, error, stderr } = spawnSync(need, trials[need] ?? ["--version"]);
  return status === 0 ? "" : `${need} cannot run here: ${error?.message ?? stderr}`;
}
const reasons = new Map();

const onlyOnLinux = ["linux", "sandbox", "bwrap", "nsenter", "unshare", "setfattr", "getfattr"];

/**
 * Skips the test, with the reason, where a program it needs cannot run. Under CI on Linux, where all of them are
 * installed, it fails instead. A test that needs "linux", or a program that only Linux has, is skipped elsewhere.
 * "sandbox" is bwrap, or Landlock in its pass. That pass leaves out what needs "bwrap" itself.
 */
export function needs(context, ...wanted) {
  const { tags, file } = context.task;
  const isSlow = tags?.includes("slow") || file.name.endsWith(".slow.test.ts");
  const linuxNeed = wanted.find((need) => onlyOnLinux.includes(need));
  if (linuxNeed && process.platform !== "linux") context.skip(`it needs ${linuxNeed}, and this is ${process.platform}`);
  if (!hasMounts && wanted.includes("bwrap")) context.skip("Landlock lacks this: see the table in docs/SECURITY.md");
  const programsWanted = wanted.map((need) => (need === "sandbox" && hasMounts ? "bwrap" : need));
  for (const need of programsWanted.filter((each) => each !== "linux" && each !== "sandbox")) {
    if (need in programs && !isSlow) throw new Error(`The quick tier has no ${need}: give this test the tag "slow".`);
    if (!reasons.has(need)) reasons.set(need, whyMissing(need));
    const reason = reasons.get(need);
    if (reason && process.env.CI === "true" && process.platform === "linux") throw new Error(reason);
    if (reason) context.skip(reason);
  }
}
