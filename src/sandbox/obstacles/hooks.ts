// Git that will run a hook which names a hidden file. A hook that checks commits against a list often passes without it.

import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { homeFolder } from "../../core/home.js";
import { isInside } from "../../core/paths.js";
import { isRunnable } from "../machine.js";
import { type GitCommand, gitCommandOf } from "./git-command.js";
import { filledIn, type Invocation, isHidden, type Obstacle, type Sights, type Variables } from "./sight.js";

/** Runs a git that only reads, and resolves to what it prints. */
export type AskGit = (args: string[], cwd: string) => Promise<string>;

const committing = ["prepare-commit-msg", "post-commit"];
const merging = ["pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-merge"];
const rebasing = ["pre-rebase", "post-checkout", "post-rewrite", ...committing];
const hooksByCommand = new Map(
  Object.entries({
    commit: ["pre-commit", "commit-msg", ...committing],
    merge: merging,
    pull: merging,
    rebase: rebasing,
    "cherry-pick": committing,
    revert: committing,
    am: ["applypatch-msg", "pre-applypatch", "post-applypatch"],
    push: ["pre-push"],
    checkout: ["post-checkout"],
    switch: ["post-checkout"],
  }),
);
/** Everyday commands that are no aliases, so git need not be asked about them. */
const withoutHooks = new Set(
  "add apply blame branch cat-file clean clone config diff fetch grep init log ls-files ls-tree mv remote reset restore rev-list rev-parse rm show stash status tag worktree".split(
    " ",
  ),
);
const verifying = [
  "pre-commit",
  "commit-msg",
  "pre-merge-commit",
  "pre-rebase",
  "pre-push",
  "applypatch-msg",
  "pre-applypatch",
];
const maxScripts = 16;
const maxScriptChars = 200_000;

/** Whether it is git, and may run a hook. It reads nothing. */
export function mayRunHooks(invocation: Invocation): boolean {
  if (basename(invocation.words[0] ?? "") !== "git") return false;
  const [name] = gitCommandOf(invocation).words;
  return name !== undefined && !withoutHooks.has(name);
}

async function hooksRunBy({ words, cwd }: GitCommand, askGit: AskGit): Promise<string[]> {
  const [given = "", ...rest] = words;
  const alias = hooksByCommand.has(given) ? given : await askGit(["config", `alias.${given}`], cwd);
  const [name = "", ...args] = [...alias.trim().split(/\s+/), ...rest];
  const hooks = hooksByCommand.get(name) ?? [];
  const skips = args.some((arg) => arg === "--no-verify" || (name === "commit" && /^-[aqsv]*n/.test(arg)));
  return skips ? hooks.filter((hook) => !verifying.includes(hook)) : hooks;
}

/** The home folder with names joined to it, in JavaScript, Python or Ruby. */
const joinedToHome =
  /(?:homedir\(\)|home\(\)|env\.HOME|Dir\.home|["']HOME["'][\])])((?:\s*[,/+]\s*["'][^"'\n]+["'])+)/g;

/** The words and quoted texts of a script, with the home folder and the variables that can be known filled in. */
function wordsIn(script: string, env: Variables): string[] {
  const variables = { ...env };
  // These go first, since one may be the default of another.
  const withPlainVariables = (word: string): string =>
    word.replace(/\$(?:(\w+)|\{(\w+)\})/g, (_, bare, braced) => variables[bare ?? braced] ?? "");
  const expanded = (word: string): string =>
    filledIn(withPlainVariables(word), variables).replace(/^~(?=\/)/, homeFolder);
  const words: string[] = [];
  for (const line of script.split("\n")) {
    if (/^\s*(#|\/\/)/.test(line)) continue;
    const [, name, value = ""] = /^\s*(?:(?:export|local|readonly) )?(\w+)=(\S+)\s*$/.exec(line) ?? [];
    if (name) variables[name] = expanded(value.replace(/["']/g, ""));
    const quoted = Array.from(line.matchAll(/(["'])(.*?)\1/g), (match) => match[2] ?? "");
    const bare = line.replace(/["']/g, "").split(/[\s;|&()<>=,`]+/);
    words.push(...[...quoted, ...bare].map(expanded));
    for (const [, names = ""] of line.matchAll(joinedToHome))
      words.push(join(homeFolder(), ...names.split(/["']/).filter((_, index) => index % 2 === 1)));
  }
  return [...new Set(words)].filter((word) => word !== "" && !word.includes("\0"));
}

function isHiddenInput(path: string, { mounts }: Sights): boolean {
  const home = homeFolder();
  // What a hook names in these is its own scratch file, or a folder to make one in.
  const isScratch = /^(\/var)?\/tmp(\/|$)/.test(path) && !isInside(path, home);
  return path !== home && dirname(path) !== "/" && !isScratch && isHidden(mounts, path);
}

/** Looks through the hook, and through the scripts of the repository that it names. */
function hiddenFileOf(hook: string, root: string, sights: Sights): string | undefined {
  const { inside, outside } = sights;
  const scripts = new Set([hook]);
  // Husky's hooks run the file of the same name in the folder above.
  if (basename(dirname(hook)) === "_") scripts.add(join(hook, "../..", basename(hook)));
  for (const script of scripts) {
    const words = wordsIn(outside.read(script).slice(0, maxScriptChars), inside.env);
    const paths = words.filter((word) => isAbsolute(word)).map((word) => resolve(word));
    const hidden = paths.find((path) => isHiddenInput(path, sights));
    if (hidden) return hidden;
    const named = words.filter((word) => /\/|\.\w+$/.test(word));
    for (const path of [...paths, ...named.flatMap((word) => [join(root, word), join(dirname(script), word)])]) {
      const isOwn = [root, dirname(hook)].some((folder) => isInside(path, folder)) && !path.includes("/node_modules/");
      if (!isOwn || scripts.size >= maxScripts) continue;
      const text = inside.read(path);
      if (text.startsWith("#!") || (text && /\.(sh|bash|py|rb|[cm]?js)$/.test(path))) scripts.add(path);
    }
  }
  return undefined;
}

export async function blindHook(invocation: Invocation, sights: Sights, askGit: AskGit): Promise<Obstacle | undefined> {
  const command = gitCommandOf(invocation);
  const names = await hooksRunBy(command, askGit);
  if (names.length === 0) return undefined;
  const { cwd, settings } = command;
  const printed = await askGit([...settings, "rev-parse", "--show-toplevel", "--git-path", "hooks"], cwd);
  const [root, folder] = printed.split("\n");
  if (!root || !folder) return undefined;
  for (const name of names) {
    const hook = resolve(cwd, folder, name);
    const hidden = isRunnable(sights.onHost(hook)) && hiddenFileOf(hook, root, sights);
    if (!hidden) continue;
    return {
      cause: `Git's ${name} hook uses ${hidden}, which the sandbox hides.`,
      remedy: "add that path to the option sandbox.allowRead",
    };
  }
  return undefined;
}
