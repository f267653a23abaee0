// Which commands install packages from a registry.

import { basename, resolve } from "node:path";
import type { Invocation } from "./sight.js";

/** The words by which each program installs. Yarn does so with none. */
const installingVerbs = {
  npm: "install i in add ci clean-install install-clean install-test it install-ci-test cit update up upgrade".split(
    " ",
  ),
  pnpm: "install i add update up upgrade fetch install-test it".split(" "),
  yarn: ["", "install", "add", "up", "upgrade", "workspaces focus"],
  bun: "install i add a ci update".split(" "),
  pip: ["install", "download", "wheel"],
  uv: ["sync", "add", "lock", "pip install", "pip sync", "pip compile"],
};

export type Installer = keyof typeof installingVerbs;

export interface Install {
  installer: Installer;
  args: string[];
  /** Where it looks for the project's files. */
  folder: string;
}

const folderFlags = ["--prefix", "-C", "--dir", "--cwd", "--directory", "--project"];
/** Those that people put before the verb, and whose value would be taken for it. */
const flagsWithValue = [
  ...folderFlags,
  "--filter",
  "-F",
  "--workspace",
  "--registry",
  "--userconfig",
  "--loglevel",
  "--python",
];
const staysOffline = /^(--(offline|no-index|immutable-cache|help|version)(=true)?|-h)$/;

/** The value of the last of these flags, given as `--flag value` or `--flag=value`. */
export function flagValue(args: string[], ...flags: string[]): string | undefined {
  let value: string | undefined;
  for (const [index, arg] of args.entries()) {
    const [name = "", ...rest] = arg.split("=");
    if (flags.includes(name)) value = rest.length > 0 ? rest.join("=") : args[index + 1];
  }
  return value;
}

/** The installer's own words, where another program starts it. */
function withoutStarter(words: string[]): string[] {
  const [program = "", ...args] = words;
  const name = basename(program);
  if (/^python[\d.]*$/.test(name) && args.includes("-m")) return args.slice(args.indexOf("-m") + 1);
  if (["npx", "corepack", "node"].includes(name)) return args.slice(args.findIndex((arg) => !arg.startsWith("-")));
  return words;
}

function operandsOf(installer: Installer, args: string[]): string[] {
  // npm's -w names a workspace, and pnpm's is a switch.
  const withValue = installer === "npm" ? [...flagsWithValue, "-w"] : flagsWithValue;
  const operands = args.filter((arg, index) => !arg.startsWith("-") && !withValue.includes(args[index - 1] ?? ""));
  return installer === "yarn" && operands[0] === "workspace" ? operands.slice(2) : operands;
}

/** Undefined unless the command installs, and its arguments let it use the network. */
export function installOf({ words, cwd }: Invocation): Install | undefined {
  const [program = "", ...args] = withoutStarter(words);
  // As in pip3.11, yarn@4 and yarn-4.1.0.cjs.
  const name = /^[a-z]+(?=$|[\d.@]|-\d)/.exec(basename(program))?.[0] ?? "";
  if (!Object.hasOwn(installingVerbs, name)) return undefined;
  const installer = name as Installer;
  if (args.some((arg) => staysOffline.test(arg)) || args.join() === "-v") return undefined;
  const [verb = "", second] = operandsOf(installer, args);
  const verbs = installingVerbs[installer];
  if (!verbs.includes(verb) && !verbs.includes(`${verb} ${second}`)) return undefined;
  return { installer, args, folder: resolve(cwd, flagValue(args, ...folderFlags) ?? ".") };
}
