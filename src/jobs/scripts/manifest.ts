// What package.json may ask for: packages of the registry, and nothing from anywhere else.
import validRange from "semver/ranges/valid.js";
import { invalid } from "../../core/errors.js";
import { entryAt, isObject, readObject } from "../disk.js";
import { jobLimits } from "../limits.js";
import type { ScriptsProject } from "./project.js";

export type Specs = Record<string, string>;
export type Manifest = Record<string, unknown>;

/** If two sections name the same package, the later one decides. */
const sections = ["peerDependencies", "devDependencies", "optionalDependencies", "dependencies"];
const allowed = 'Give a version, a range or a tag of the registry, such as "1.2.3", "^1" or "latest".';

const otherSources: [RegExp, string][] = [
  [/^(file|link|workspace|portal):/i, "a local source"],
  [/^(git(\+\w+)?:|git@|(github|gitlab|bitbucket|gist):)|^\w[\w.-]*\/[\w.-]+(#.*)?$/i, "a git source"],
  [/^\w+:\/\//, "a URL"],
  [/^npm:/i, "an alias"],
  [/\.(tgz|tar|tar\.gz|zip)$/i, "an archive"],
  [/^\.|[\\/]/, "a path"],
];

export const isPackageName = (name: string): boolean =>
  name.length <= 214 && /^(@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*$/i.test(name) && name !== "node_modules";

export const isTag = (spec: string): boolean => validRange(spec) === null;

function checkSpec(name: string, spec: unknown, where: string): void {
  if (typeof spec !== "string") throw invalid(`the version of ${name}${where} must be a string.`, allowed);
  const source = otherSources.find(([pattern]) => pattern.test(spec.trim()))?.[1];
  if (!source && (!isTag(spec) || /^[a-z0-9][\w.-]*$/i.test(spec))) return;
  const what = source ? `${source}, which is refused` : "not a version, a range or a tag";
  throw invalid(`${name}: ${JSON.stringify(spec.slice(0, 200))}${where} is ${what}.`, allowed);
}

export function checkSpecs(specs: Record<string, unknown>, where = ""): Specs {
  for (const [name, spec] of Object.entries(specs)) {
    if (!isPackageName(name))
      throw invalid(`${JSON.stringify(name.slice(0, 220))}${where} is not a package's name.`, 'Write { name: "^1" }.');
    checkSpec(name, spec, where);
  }
  return specs as Specs;
}

function checkOverrides(overrides: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(overrides)) {
    if (isObject(value)) checkOverrides(value);
    else checkSpec(name, value, " in the overrides of package.json");
  }
}

export function readManifest({ manifest }: ScriptsProject): Manifest {
  const value = readObject<Manifest>(manifest, jobLimits.manifestBytes);
  if (value) return value;
  const fault = entryAt(manifest)?.isFile() ? "does not hold a JSON object" : "is not a regular file";
  throw invalid(`${manifest} ${fault}.`, "Correct it, or remove it to start afresh.");
}

function sectionOf(manifest: Manifest, section: string): Record<string, unknown> {
  const value = manifest[section] ?? {};
  if (isObject(value)) return value;
  throw invalid(`"${section}" in package.json must be an object.`);
}

/** Every dependency, once all that the manifest asks for has been found acceptable. */
export function specsOf(manifest: Manifest): Specs {
  if (manifest.workspaces !== undefined)
    throw invalid('"workspaces" in package.json links local folders, which is refused.', "Remove it.");
  checkOverrides(sectionOf(manifest, "overrides"));
  return Object.assign({}, ...sections.map((section) => checkSpecs(sectionOf(manifest, section), " in package.json")));
}

export const declares = (manifest: Manifest, name: string): boolean =>
  sections.some((section) => isObject(manifest[section]) && Object.hasOwn(manifest[section], name));

/** A package that is already there stays in its section. */
export function withSpecs(manifest: Manifest, specs: Specs): Manifest {
  const result = { ...manifest };
  for (const [name, spec] of Object.entries(specs)) {
    const having = sections.filter((section) => Object.hasOwn(sectionOf(result, section), name));
    for (const section of having.length ? having : ["dependencies"])
      result[section] = { ...sectionOf(result, section), [name]: spec };
  }
  return result;
}
