// Declaration files that are written by hand. No server ties them to the JavaScript that they describe, so they are paired here.
import { dirname, join } from "node:path";
import { isInside } from "../../core/paths.js";
import { isBuilt, isDeclaration, isTypes, manifestOf, mostAlike, ownerOf, packageOf } from "./rename-builds.js";
import { isInModuleExports } from "./rename-draft.js";
import { type Occurrence, textBefore } from "./rename-occurrences.js";
import { byText, Refusal, type Survey } from "./rename-plan.js";

/** A declaration in the typings, and where the code defines it. */
export interface Pair {
  typed: Occurrence;
  sources: Occurrence[];
  /** The code that it may describe, where that has the name. */
  candidates: Occurrence[];
}

export const isJavaScript = ({ path }: Occurrence): boolean => /\.[cm]?jsx?$/.test(path);

const stemOf = (path: string): string => path.replace(/(\.d)?\.[cm]?[jt]sx?$/, "");
const textAfter = ({ syntax, offset }: Occurrence, name: string): string => syntax.text.slice(offset + name.length);

/** The receiver that it is assigned on, as `this` in `this.name = 1`. */
function assignedOn(each: Occurrence, name: string): string | undefined {
  const isAssigned = each.role === "member" && /^\s*=(?!=)/.test(textAfter(each, name));
  return isAssigned ? each.syntax.slice(each.of) : undefined;
}

/** Whether it is the name under which a CommonJS module exports something. */
export function isCommonExport(each: Occurrence, name: string): boolean {
  if (["key", "declaration"].includes(each.role)) return isInModuleExports(each.syntax.text, each.offset);
  return /^(module\.)?exports$/.test(assignedOn(each, name) ?? "");
}

/** The `name` on the right of `exports.name = name`, `exports.name = lib.name` or `module.exports = { name: name }`. */
export function exportedValue({ occurrences, request: { name } }: Survey, key: Occurrence): Occurrence | undefined {
  if (!isCommonExport(key, name)) return undefined;
  const value = occurrences.find(({ path, offset }) => path === key.path && offset > key.offset);
  if (!value) return undefined;
  const between = key.syntax.text.slice(key.offset + name.length, value.offset);
  const isNext = /^\s*[=:]\s*(([\w$]+|require\([^()]*\))\.|(async )?(function\*?|class) )?$/.test(between);
  return isNext && (isDeclaration(value) || !/^\s*[(.[]/.test(textAfter(value, name))) ? value : undefined;
}

function isExport(each: Occurrence, name: string): boolean {
  if (isCommonExport(each, name)) return true;
  const before = textBefore(each);
  if (isDeclaration(each)) return /\bexport (?!default)[\w* ]+$/.test(before);
  return each.role !== "aliased" && each.role !== "prose" && /\bexport (const )?\{[^}]*$/.test(before);
}

/** The name of the class to which it gives a member. */
function definedFor(each: Occurrence, name: string): string | undefined {
  const receiver = assignedOn(each, name);
  if (each.role === "declaration" || receiver === "this") return ownerOf(each);
  return receiver?.replace(/\.prototype$/, "");
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The package's entry points, and the folders of its typings. */
async function layoutOf(
  { inquiry: { tree } }: Survey,
  path: string,
): Promise<{ entries: string[]; folders: string[] }> {
  const { main = "index.js", module, exports, types, typings } = await manifestOf(tree, path);
  const absolute = (fields: unknown[]): string[] => stringsIn(fields).map((each) => join(packageOf(tree, path), each));
  const entries = absolute([main, module, exports]).flatMap((each) => [each, join(each, "index.js")]);
  const beside = entries.map((each) => `${stemOf(each)}.d.ts`).filter((each) => tree.has(each));
  const named = [...absolute([types, typings]), ...entries.filter(isTypes), ...beside];
  // `types` may be a folder, or lack its extension.
  const folders = named.map((each) => (!isTypes(each) && tree.has(each) ? each : dirname(each)));
  return { entries: entries.map(stemOf), folders };
}

async function pairOf(survey: Survey, typed: Occurrence): Promise<Pair> {
  const { inquiry, occurrences, request } = survey;
  const { name } = request;
  const home = packageOf(inquiry.tree, typed.path);
  const { entries, folders } = await layoutOf(survey, typed.path);
  const code = occurrences.filter(({ path, role }) => !isTypes(path) && role !== "prose" && role !== "string");
  const isBeside = ({ path }: Occurrence): boolean => stemOf(path) === stemOf(typed.path);
  const isPackages = folders.some((folder) => isInside(typed.path, folder));
  const candidates = code.filter(
    (each) => isBeside(each) || (isPackages && isJavaScript(each) && packageOf(inquiry.tree, each.path) === home),
  );
  const exports = candidates.filter((each) => isExport(each, name));
  const members = candidates.filter((each) => ownerOf(typed) !== "" && definedFor(each, name) === ownerOf(typed));
  const choices = [members.filter(isBeside), members];
  if (typed.role !== "declaration") {
    const ofEntries = exports.filter(({ path }) => entries.includes(stemOf(path)));
    // A script has no exports, and a module's default export has no name.
    const declared = candidates.filter((each) => isBeside(each) && each.role === "name" && isDeclaration(each));
    choices.push(exports.filter(isBeside), declared, mostAlike(ofEntries, typed), mostAlike(exports, typed));
  }
  return { typed, candidates, sources: choices.find((each) => each.length > 0) ?? [] };
}

export async function pairsOf(survey: Survey): Promise<Pair[]> {
  const pairs: Pair[] = [];
  for (const each of survey.occurrences) {
    if (!isTypes(each.path) || !isDeclaration(each) || isBuilt(survey, each.path)) continue;
    const isOnlyType = /\b(interface|type)\s+$/.test(textBefore(each));
    if (!isOnlyType) pairs.push(await pairOf(survey, each));
  }
  return pairs;
}

/** Refuses if only one side of the typings would change, and nothing shows that the other is something else. */
export function refuseUnpaired({ request: { name, isMember } }: Survey, pairs: Pair[], reached: Set<string>): void {
  const isPaired = (each: Occurrence): boolean => pairs.some(({ sources }) => sources.includes(each));
  for (const { typed, sources, candidates } of pairs) {
    // A member describes a module's export only where the module is typed as one object.
    const isOtherKind = !isMember && typed.role === "declaration" && !/^export (=|default)/m.test(typed.syntax.text);
    if (sources.length > 0 || isOtherKind) continue;
    const definitions = candidates.filter(
      (each) => ["declaration", "key"].includes(each.role) || assignedOn(each, name) || isExport(each, name),
    );
    if (reached.has(typed.key)) {
      const left = definitions.find((each) => !reached.has(each.key) && !isPaired(each));
      if (left) throw new Refusal(left, `this ${name} may or may not be the one that the typings describe.`, byText);
    } else if (definitions.some((each) => reached.has(each.key) && each.role !== "name")) {
      throw new Refusal(typed, `the typings have a ${name} that may or may not describe this one.`, byText);
    }
  }
}
