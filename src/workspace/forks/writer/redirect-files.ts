// Rewrites the files of an unconfined copy that would lead a program back into the project.

import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { eventualPath } from "../../../core/files.js";
import { isInside } from "../../../core/paths.js";
import { readAt, withFile } from "../../change-set/entry.js";
import { bytesIntoCopy } from "../redirect.js";
import type { ForkTree } from "../tree.js";
import { mirrored } from "../tree.js";

/** The files in which a Python environment has its own path, or that of a package installed as editable. */
const pythonNames =
  /\.(pth|egg-link)$|^(__editable__.*|_.*_editable.*|_editable_impl_.*)\.py$|^(pyvenv\.cfg|direct_url\.json)$/;
/** Installers make the scripts in these, and may name the project on any line. */
const scriptFolders = ["bin", ".bin", "Scripts"];
const largestText = 1024 * 1024;

function redirectLink(tree: ForkTree, link: string): void {
  const target = fs.readlinkSync(link);
  if (!isAbsolute(target)) return;
  // It may reach the project by way of another link.
  const ways = [target, join(eventualPath(dirname(target)), basename(target))];
  const inProject = ways.find((way) => tree.roots.some((root) => isInside(way, root)));
  if (!inProject) return;
  fs.unlinkSync(link);
  fs.symlinkSync(mirrored(tree, inProject), link);
}

function redirectGit(tree: ForkTree, path: string, file: string): Buffer | undefined {
  const isPointer = /[\\/](\.git|gitdir|commondir)$/.test(path);
  const isConfig = /[\\/]config(\.worktree)?$/.test(path);
  const isGits = (): boolean => path.endsWith(".git") || fs.existsSync(join(dirname(path), "HEAD"));
  if (!(isPointer || isConfig) || !isGits()) return undefined;
  const named = isPointer ? /^(gitdir: |)(.+)/ : /^(\s*worktree = )(.+)/m;
  const redirect = (line: string, key: string, place: string): string =>
    isAbsolute(place) ? key + mirrored(tree, place) : line;
  return Buffer.from(fs.readFileSync(file, "utf8").replace(named, redirect));
}

function redirectText(tree: ForkTree, file: string, { mode }: fs.Stats): Buffer | undefined {
  const name = basename(file);
  const isInstalled = scriptFolders.includes(basename(dirname(file)));
  const isSetting = pythonNames.test(name) || (isInstalled && /^activate/i.test(name));
  const isScript = (mode & 0o111) !== 0 && withFile(file, (fd) => readAt(fd, 0, 2)).toString() === "#!";
  if (!isSetting && !isScript) return undefined;
  const data = fs.readFileSync(file);
  if (data.includes(0)) return undefined;
  const end = isSetting || isInstalled || !data.includes("\n") ? data.length : data.indexOf("\n");
  const redirected = Buffer.concat([bytesIntoCopy(tree, data.subarray(0, end)), data.subarray(end)]);
  return redirected.equals(data) ? undefined : redirected;
}

/** `path` is the project's name for an entry of the copy. */
export function redirectEntry(tree: ForkTree, path: string): void {
  const file = mirrored(tree, path);
  const stat = fs.lstatSync(file, { throwIfNoEntry: false });
  if (stat?.isSymbolicLink()) redirectLink(tree, file);
  if (!stat?.isFile() || stat.size > largestText) return;
  const data = redirectGit(tree, path, file) ?? redirectText(tree, file, stat);
  if (!data) return;
  // It may be read-only.
  fs.chmodSync(file, 0o600);
  fs.writeFileSync(file, data);
  fs.chmodSync(file, stat.mode & 0o7777);
}
