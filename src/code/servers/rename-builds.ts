// A package's built declarations. The rest of a workspace imports those, so a rename has to start from them too.

import { dirname, join, relative, sep } from "node:path";
import { isInside } from "../../core/paths.js";
import { wholeWord } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import { readSource } from "./documents.js";
import type { Inquiry } from "./inquiry.js";
import { type Occurrence, occurrencesIn } from "./rename-occurrences.js";
import type { Survey } from "./rename-plan.js";
import type { Tree } from "./tree.js";

export const isTypes = (path: string): boolean => /\.d\.[cm]?ts$/.test(path);

export const packageOf = (tree: Tree, path: string): string =>
  tree.foldersFrom(dirname(path)).find((folder) => tree.has(join(folder, "package.json"))) ?? tree.root;

/** The package.json of the package that holds `path`. It is empty if there is none that parses. */
export async function manifestOf(tree: Tree, path: string): Promise<Record<string, unknown>> {
  const manifest = join(packageOf(tree, path), "package.json");
  if (!tree.has(manifest)) return {};
  const { text } = await readSource(tree, manifest);
  return attempt("reading a package.json", () => JSON.parse(text)) ?? {};
}

function isInBuildFolder(tree: Tree, path: string): boolean {
  const [folder = ""] = relative(packageOf(tree, path), path).split(sep);
  return ["dist", "build", "out"].includes(folder);
}

/** Whether a build writes it. Such a file is renamed only for the server, which then sees what a rebuild will give. */
export function isBuilt({ inquiry: { tree }, declared, request }: Survey, path: string): boolean {
  if (!isTypes(path) || path === declared.path) return false;
  const isIgnored = !request.mentions.some((file) => tree.absolute(file) === path);
  return isIgnored || isInBuildFolder(tree, path);
}

/** The package's declaration files that match, ignored ones included. */
export async function typesOf({ server, tree }: Inquiry, source: string, pattern: RegExp): Promise<string[]> {
  const folder = packageOf(tree, source);
  const found: string[] = [];
  for (const path of server.stamps.keys()) {
    if (!isTypes(path) || !isInside(path, folder) || packageOf(tree, path) !== folder) continue;
    if ((await tree.read(path)).toString().search(pattern) >= 0) found.push(path);
  }
  return found;
}

export function ownerOf({ syntax, owner }: Occurrence): string {
  return syntax.slice(owner?.single.NAME);
}

export function isDeclaration({ role, syntax, offset }: Occurrence): boolean {
  const head = syntax.text.slice(Math.max(0, offset - 20), offset);
  const hasKeyword = /\b(function\*?|class|interface|type|enum|namespace|const|let|var)\s+$/.test(head);
  return role === "declaration" || (role === "name" && hasKeyword);
}

/** How many parts the paths have in common at their ends, extensions aside. */
function sharedEnd(a: string, b: string): number {
  const [first = [], second = []] = [a, b].map((path) =>
    path
      .replace(/(\.d)?\.\w+$/, "")
      .split(sep)
      .reverse(),
  );
  const differing = first.findIndex((part, index) => part !== second[index]);
  return differing < 0 ? first.length : differing;
}

/** Those whose path is most like that of `other`. */
export function mostAlike(all: Occurrence[], other: Occurrence): Occurrence[] {
  const most = Math.max(...all.map(({ path }) => sharedEnd(path, other.path)));
  return all.filter(({ path }) => sharedEnd(path, other.path) === most);
}

const isAlike = (a: Occurrence, b: Occurrence): boolean =>
  isDeclaration(a) && a.role === b.role && ownerOf(a) === ownerOf(b);

/** The declarations in the package's sources that `copy` may have been built from: those whose path is most like its own. */
export function sourcesOf(survey: Survey, copy: Occurrence): Occurrence[] {
  const { tree } = survey.inquiry;
  const isSource = ({ path }: Occurrence): boolean =>
    !isTypes(path) && !isInBuildFolder(tree, path) && packageOf(tree, path) === packageOf(tree, copy.path);
  const alike = survey.occurrences.filter((each) => isAlike(each, copy) && isSource(each));
  return mostAlike(alike, copy);
}

/** Where the package's built declaration files repeat `source`. */
export async function copiesOf(survey: Survey, source: Occurrence): Promise<Occurrence[]> {
  const { inquiry, syntaxes, request } = survey;
  const types = await syntaxes.of(await typesOf(inquiry, source.path, wholeWord(request.name)));
  const copies = types.flatMap((syntax) => occurrencesIn(syntax, request.name).filter((each) => isAlike(each, source)));
  return copies.filter(
    (copy) => isBuilt(survey, copy.path) && sourcesOf(survey, copy).every(({ path }) => path === source.path),
  );
}

export const isBundle = (copy: Occurrence, source: Occurrence): boolean => sharedEnd(copy.path, source.path) === 0;
