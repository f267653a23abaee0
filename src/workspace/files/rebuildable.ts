// The dependency, build and cache folders. They can be installed or built again, so nothing watches or copies them.

import { basename, join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";

export type RebuildableKind = "dependencies" | "build" | "cache";

/** Only tools give a folder one of these names. */
const toolNames: Record<RebuildableKind, string> = {
  dependencies: "node_modules bower_components .pnpm-store .venv .tox .nox __pypackages__ .terraform",
  build: ".next .nuxt .svelte-kit .docusaurus .dart_tool .stack-work .zig-cache",
  cache: "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .nyc_output .turbo .parcel-cache .vite",
};

/** People keep their own files under these names too, so they count only where git ignores the folder. */
const commonNames: Record<RebuildableKind, string> = {
  dependencies: "vendor deps Pods unplugged",
  build: "build _build .build dist out .output target obj",
  cache: "cache .cache .gradle .angular coverage htmlcov test-results playwright-report",
};

/** A folder of any name that has one of these files in it. */
const markers: Record<string, RebuildableKind> = {
  "pyvenv.cfg": "dependencies",
  "conda-meta": "dependencies",
  "CMakeCache.txt": "build",
  "CACHEDIR.TAG": "cache",
};

function byName(table: Record<RebuildableKind, string>): Map<string, RebuildableKind> {
  const kinds = Object.keys(table) as RebuildableKind[];
  return new Map(kinds.flatMap((kind) => table[kind].split(" ").map((name) => [name, kind] as const)));
}

const toolFolders = byName(toolNames);
const commonFolders = byName(commonNames);

export const toolFolderNames: string[] = [...toolFolders.keys()];

/** `rebuildableKind`, as far as the folder's name tells. */
export const kindByName = (name: string, isIgnored: boolean): RebuildableKind | undefined =>
  toolFolders.get(name) ?? (isIgnored ? commonFolders.get(name) : undefined);

/**
 * What the folder holds, if it can be installed or built again. `isIgnored` says that git ignores it and tracks nothing
 * in it. A file that git tracks is someone's work wherever it lies, which is for the caller to know.
 */
export function rebuildableKind(folder: string, isIgnored: boolean): RebuildableKind | undefined {
  const named = kindByName(basename(folder), isIgnored);
  if (named) return named;
  for (const [marker, kind] of Object.entries(markers)) {
    // A build in the source folder leaves CMake's file beside the sources.
    if (kind === "build" && !isIgnored) continue;
    if (lstatOrNothing(join(folder, marker))) return kind;
  }
  return undefined;
}

export const isRebuildable = (folder: string, isIgnored: boolean): boolean =>
  rebuildableKind(folder, isIgnored) !== undefined;

const byProductEndings =
  /(\.(tsbuildinfo|pyc|pyo|o|class|gcda|gcno|profraw|lcov|pid|swp|eslintcache|stylelintcache|DS_Store)|-shm)$/;
const reportNames =
  /^(\.coverage(\..+)?|(coverage|cover)\.(xml|json|out|html|txt)|lcov\.info|junit.*\.xml|install-state\.gz|\.phpunit\.result\.cache)$/;

/** Whether a file of this name, unless git lists it, is one that a build, a test run or an editor makes again. */
export const isByProduct = (name: string): boolean => byProductEndings.test(name) || reportNames.test(name);

/** Nothing makes a log again, but writing over one is no change. */
export const isLog = (name: string): boolean => /\.log([.-][\d.-]+)?(\.gz)?$|^nohup\.out$/.test(name);
