// From a search's `path`, `glob` and `ignore` to the places that it scans.

import { CodeModeError, toFailure } from "../../core/errors.js";
import { relativeTo } from "../../core/paths.js";
import {
  excluder,
  locate,
  negatives,
  patternWithSlashes,
  placesFor,
  positives,
  type SearchPlace,
} from "../../search/places.js";
import type { Context } from "../context.js";
import { fsOperations } from "../fs/contract.js";
import type { Where } from "./contract.js";
import { searcherOf } from "./searcher.js";

/** Whether the folder or file that a search starts from is a file. Throws if it is missing. */
export async function isFile(context: Context, path = "."): Promise<boolean> {
  const { host, local } = context;
  const absolute = locate(context.host, path);
  if (absolute === host.view.directory) return false;
  const named = (error: unknown): never => {
    const { code, message, hint } = toFailure(error);
    throw new CodeModeError(
      code,
      `${path}: ${message}`,
      path.includes("*") ? "That option takes a folder. Put a pattern in glob." : hint,
    );
  };
  return (
    local.stat(absolute)?.isFile() ??
    (await host.call(fsOperations.stat, { path: path === "~" ? absolute : path, follow: true }).catch(named)).kind !==
      "folder"
  );
}

export const globsOf = ({ glob = [], include = [] }: Where): string[] => [glob, include].flat().map(patternWithSlashes);

const anyDepth = (pattern: string): string => (pattern.includes("/") ? pattern : `**/${pattern}`);

async function placesBelow(context: Context, path: string, where: Where): Promise<SearchPlace[]> {
  const { directory } = context.host.view;
  const start = locate(context.host, path);
  const globs = globsOf(where);
  // With a path, a glob is as often written from the project as from that path.
  const prefix = `${relativeTo(directory, start)}/`;
  const fromStart = (pattern: string): string[] =>
    pattern.startsWith(prefix) ? [pattern, pattern.slice(prefix.length)] : [pattern];
  const wanted = positives(globs).length > 0 ? positives(globs).map(anyDepth).flatMap(fromStart) : ["**"];
  const unwanted = [...negatives(globs), ...[where.ignore ?? []].flat().map(patternWithSlashes)].flatMap(fromStart);
  if (!(await isFile(context, path)))
    return placesFor(searcherOf(context), start, wanted, excluder(start, [], unwanted));
  const fits = excluder(directory, wanted, [])?.(start);
  return placesFor(searcherOf(context), start, fits ? ["."] : [], excluder(directory, [], unwanted));
}

export async function placesOf(context: Context, where: Where): Promise<SearchPlace[]> {
  const paths = new Set([where.path ?? "."].flat());
  return (await Promise.all(Array.from(paths, (path) => placesBelow(context, path, where)))).flat();
}
