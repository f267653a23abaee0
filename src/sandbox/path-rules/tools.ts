// Two tools need more than a home folder of links.

import { appendFileSync, existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import { findProgram } from "../machine.js";
import { readOnly, writable } from "../mounts.js";
import type { SettingsFiles } from "../profiles.js";
import { saveCopy } from "../settings/copies.js";
import { cargoHome } from "../toolchains.js";
import type { LinkedHome } from "./linked-home.js";

/** Cargo builds every dependency again when its home has another path. So it keeps the real one, unless a login is set there. */
export function withRealCargoHome(setup: LinkedHome, { worktree }: Project, { copies }: SettingsFiles): LinkedHome {
  const home = cargoHome();
  const settings = copies.filter(({ path }) => dirname(path) === home);
  if (!findProgram("cargo") || isInside(home, worktree) || settings.some(({ hasLogin }) => hasLogin)) return setup;
  const locks = [".package-cache", ".package-cache-mutate"].map((name) => join(home, name));
  for (const lock of locks) if (!lstatOrNothing(lock)) attempt("making cargo's lock", () => appendFileSync(lock, ""));
  const mounts = [
    ...setup.profile.mounts,
    ...settings.map(({ path }) => readOnly(path)),
    ...locks.filter((lock) => lstatOrNothing(lock)?.isFile()).map(writable),
  ];
  return { ...setup, profile: { ...setup.profile, mounts }, env: { ...setup.env, CARGO_HOME: home } };
}

const readingCopies = (copies: Record<string, string>): string => `const fs = require("fs");
const copies = new Map(Object.entries(${JSON.stringify(copies)}));
for (const name of ["readFile", "readFileSync"]) {
  const read = fs[name];
  fs[name] = (path, ...rest) => read(copies.get(path) ?? path, ...rest);
}
`;

/**
 * Yarn reads settings in every folder above the project, and stops at one that is refused for its login. It has no option
 * against that, so in a project of Yarn's, Node first loads a script that reads the copy instead.
 */
export function withYarnCopies(setup: LinkedHome, project: Project, { copies, folder }: SettingsFiles): LinkedHome {
  const { directory, worktree } = project;
  const refused = copies.filter(
    ({ path, hasLogin }) =>
      hasLogin && /^\.(npmrc|yarnrc(\.yml)?)$/.test(basename(path)) && isInside(dirname(worktree), dirname(path)),
  );
  if (refused.length === 0 || ![directory, worktree].some((each) => existsSync(join(each, "yarn.lock")))) return setup;
  const script = saveCopy(folder, readingCopies(Object.fromEntries(refused.map(({ path, copy }) => [path, copy]))));
  const NODE_OPTIONS = `--require ${JSON.stringify(script)} ${setup.env.NODE_OPTIONS ?? ""}`.trim();
  return { ...setup, env: { ...setup.env, NODE_OPTIONS } };
}
