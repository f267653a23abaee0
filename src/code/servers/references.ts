import { defaults } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { yieldIfDue } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import type { Line } from "../remaining.js";
import type { NameRequest, ServerCall } from "./call.js";
import { openDeclared } from "./declared.js";
import type { FilePosition, Inquiry } from "./inquiry.js";
import { servedLanguageOf, typescript } from "./languages.js";
import type { NamePosition } from "./rename-draft.js";
import { draftRename, unusedName } from "./rename-draft.js";
import { Tree } from "./tree.js";
import { useServer } from "./use.js";

const lineKey = ({ path, position }: FilePosition): string => `${position.line} ${path}`;

/**
 * Finds the uses that TypeScript's references miss, by drafting a rename. Its references stop at
 * `module.exports = { name }`, and version 7 counts imports as declarations.
 */
async function usesBehindExports(inquiry: Inquiry, named: NamePosition): Promise<FilePosition[]> {
  if (named.isMember || servedLanguageOf(named.path) !== typescript) return [];
  const inOwnFile = (await inquiry.references(named, true)).filter(({ path }) => path === named.path);
  const known = new Set([named, ...inOwnFile].map(lineKey));
  const { places } = await draftRename(inquiry, named, unusedName(named.name));
  return places.filter((place) => !known.has(lineKey(place)));
}

async function linesOf(inquiry: Inquiry, uses: FilePosition[], { access, note }: ServerCall): Promise<Line[]> {
  const { tree } = inquiry;
  const byPath = new Map<string, Set<number>>();
  for (const { path, position } of uses) byPath.set(path, (byPath.get(path) ?? new Set<number>()).add(position.line));
  const paths = [...byPath.keys()].filter((path) => tree.owns(path)).sort();
  await access.reviewReads(paths.map((path) => tree.locate(path).real));
  const readable = paths.filter((path) => access.mayRead(tree.locate(path).real));
  if (readable.length < paths.length) note("code.references left out uses in files that the read rules withhold.");
  const found: Line[] = [];
  for (const path of readable) {
    const lines = (await inquiry.source(path)).text.split(/\r\n?|\n/);
    for (const index of [...(byPath.get(path) ?? [])].sort((a, b) => a - b))
      found.push({
        file: tree.shown(path),
        line: index + 1,
        content: clip(lines[index] ?? "", defaults.grepLineLength),
      });
    await yieldIfDue();
  }
  return found;
}

export function references(input: NameRequest, call: ServerCall, file: Target): Promise<Line[]> {
  const tree = new Tree(call.workspace);
  const path = tree.ownPathOf(file);
  return useServer(call, tree, path, async (inquiry) => {
    if (!inquiry.server.capabilities.referencesProvider)
      throw inquiry.unable("find references", "Use code.find or grep.");
    const named = await openDeclared(inquiry, path, input);
    const uses = await inquiry.references(named, false);
    return linesOf(inquiry, [...uses, ...(await usesBehindExports(inquiry, named))], call);
  });
}
