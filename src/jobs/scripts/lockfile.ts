// package-lock.json. It lies in the project, so it may pin versions but never say where they come from.
import valid from "semver/functions/valid.js";
import { isObject, readObject } from "../disk.js";
import { jobLimits } from "../limits.js";
import { isPackageName, type Specs } from "./manifest.js";

type Locked = Record<string, unknown>;

export interface Lockfile {
  /** What was asked of npm. */
  specs: Record<string, unknown>;
  overrides?: unknown;
  /** By path, such as "node_modules/a". */
  packages: Record<string, Locked>;
}

const isPackagePath = (path: string): boolean =>
  path.startsWith("node_modules/") && path.slice("node_modules/".length).split("/node_modules/").every(isPackageName);

export function readLockfile(path: string): Lockfile {
  const all = readObject<{ packages: unknown }>(path, jobLimits.lockfileBytes)?.packages;
  const { "": root, ...rest } = isObject(all) ? all : {};
  const { dependencies, overrides } = isObject(root) ? root : ({} as Locked);
  const packages = Object.entries(rest).filter((entry): entry is [string, Locked] => isObject(entry[1]));
  return { specs: isObject(dependencies) ? dependencies : {}, overrides, packages: Object.fromEntries(packages) };
}

/** The packages that do not come from the registry. npm is told to write `resolved` only for those. */
export function foreignPackages({ packages }: Lockfile): string[] {
  const foreign = Object.entries(packages).filter(([, { link, resolved }]) => link || resolved);
  return foreign.map(([path]) => path);
}

const isRegistrySpec = (spec: unknown): boolean =>
  typeof spec === "string" && !/[:/\\]/.test(spec.replace(/^npm:(@[^/]+\/)?/, ""));

/** The entries that npm may be shown: a version at an ordinary path, with no source of its own or of a dependency's. */
export function plainPackages({ packages }: Lockfile): Lockfile["packages"] {
  const plain = Object.entries(packages).flatMap(([path, { resolved, link, ...entry }]) => {
    const needs = [entry.dependencies, entry.optionalDependencies, entry.peerDependencies].filter(isObject);
    const isPlain = needs.flatMap((specs) => Object.values(specs)).every(isRegistrySpec);
    return isPlain && !link && isPackagePath(path) && valid(entry.version as string) ? [[path, entry]] : [];
  });
  return Object.fromEntries(plain);
}

export function lockfileValue(specs: Specs, packages: Lockfile["packages"], overrides?: unknown): object {
  const name = "job-scripts";
  return {
    name,
    lockfileVersion: 3,
    requires: true,
    packages: { "": { name, dependencies: specs, overrides }, ...packages },
  };
}
