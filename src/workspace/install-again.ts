// Undo puts back no dependency or build folder, so it says what does.

import { basename, dirname, join } from "node:path";
import { lstatOrNothing } from "../core/files.js";
import { shownPath } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { some } from "../core/text.js";
import type { UnwatchedChange } from "./files/unwatched.js";

interface Installer {
  /** The file that it installs from. */
  file: string;
  command: string;
  /** Matches the names of the folders that it installs to. */
  folder?: RegExp;
}

const nodeModules = /^node_modules$/;
const environment = /env/;

const lockfileInstallers: Installer[] = [
  { file: "pnpm-lock.yaml", command: "pnpm install", folder: nodeModules },
  { file: "yarn.lock", command: "yarn install", folder: nodeModules },
  { file: "bun.lock", command: "bun install", folder: nodeModules },
  { file: "bun.lockb", command: "bun install", folder: nodeModules },
  { file: "package-lock.json", command: "npm install", folder: nodeModules },
  { file: "npm-shrinkwrap.json", command: "npm install", folder: nodeModules },
  { file: "uv.lock", command: "uv sync", folder: environment },
  { file: "poetry.lock", command: "poetry install", folder: environment },
  { file: "pdm.lock", command: "pdm sync", folder: environment },
  { file: "Pipfile.lock", command: "pipenv sync", folder: environment },
  { file: "composer.lock", command: "composer install", folder: /^vendor$/ },
  { file: "Gemfile.lock", command: "bundle install", folder: /^vendor$/ },
  { file: "mix.lock", command: "mix deps.get", folder: /^deps$/ },
  { file: "Podfile.lock", command: "pod install", folder: /^Pods$/ },
  { file: "Cargo.lock", command: "cargo fetch" },
  { file: "go.sum", command: "go mod download" },
];
/** A manifest counts only where there is no lockfile. */
const installers: Installer[] = [
  ...lockfileInstallers,
  { file: "package.json", command: "npm install", folder: nodeModules },
  { file: "requirements.txt", command: "pip install -r requirements.txt", folder: environment },
  { file: "go.mod", command: "go mod vendor", folder: /^vendor$/ },
];

/** In a monorepo, one lockfile at the top serves the folders of all packages. */
function installerOf(path: string, { worktree }: Project): { command: string; cwd: string } | undefined {
  for (const { file, command, folder } of installers) {
    if (!folder?.test(basename(path))) continue;
    const cwd = [dirname(path), worktree].find((each) => lstatOrNothing(join(each, file)));
    if (cwd) return { command, cwd };
  }
  return undefined;
}

/** For after an undo that has `restored` these paths, of a run that had also changed the `unwatched` folders. */
export function installAgainNotes(project: Project, restored: string[], unwatched: UnwatchedChange[] = []): string[] {
  const steps = new Set<string>();
  const addStep = (command: string, cwd: string): void => {
    steps.add(cwd === project.directory ? `\`${command}\`` : `\`${command}\` in ${shownPath(project, cwd)}`);
  };
  for (const path of restored) {
    const installer = lockfileInstallers.find(({ file }) => file === basename(path));
    if (installer) addStep(installer.command, dirname(path));
  }
  const others = { dependencies: [] as string[], build: [] as string[], large: [] as string[] };
  for (const { path, kind } of unwatched) {
    const installer = kind === "dependencies" ? installerOf(path, project) : undefined;
    if (installer) addStep(installer.command, installer.cwd);
    else if (kind !== "cache") others[kind].push(shownPath(project, path));
  }

  const notes: string[] = [];
  if (steps.size > 0) notes.push(`Undo does not put back installed packages. Run ${some([...steps])}.`);
  if (others.dependencies.length > 0) notes.push(`Undo does not put back ${some(others.dependencies)}. Install again.`);
  if (others.build.length > 0) notes.push(`Undo does not put back ${some(others.build)}. Run the build again.`);
  if (others.large.length > 0) notes.push(`Undo cannot put back ${some(others.large)}: too many files to watch.`);
  return notes;
}
