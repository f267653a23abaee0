import { parse } from "@babel/parser";
import { CodeModeError, invalid } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { oneLine } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import type { Renamed, RenameRequest, ServerCall } from "./call.js";
import { openDeclared } from "./declared.js";
import type { Inquiry, Place } from "./inquiry.js";
import { languageOf, typescript } from "./languages.js";
import type { Named, Renaming } from "./renaming.js";
import { draftRename, unusedName } from "./renaming.js";
import { Tree } from "./tree.js";
import { useServer } from "./use.js";

const chooseAnother = "Nothing was changed. Choose another name.";

/** By `file:line`. */
interface Meaning {
  references: string[];
  errors: [place: string, message: string][];
}

/** What the code means once a rename is made. */
async function meaningOf(inquiry: Inquiry, { draft, declaration }: Renaming, checked: string[]): Promise<Meaning> {
  const { server, tree, signal } = inquiry;
  const label = ({ path, position }: Place): string => `${tree.shown(path)}:${position.line + 1}`;
  draft.show();
  const references = (await inquiry.references(declaration, true)).map(label);
  const errors: Meaning["errors"] = [];
  for (const path of checked) {
    for (const { range, message } of await server.errorsIn(path, signal))
      errors.push([label({ path, position: range.start }), String(message)]);
  }
  server.documents.restore();
  return { references, errors };
}

/** The first item that `these` have more often than `those`. */
function firstExtra(these: string[], those: string[]): string | undefined {
  const left = new Map<string, number>();
  for (const item of those) left.set(item, (left.get(item) ?? 0) + 1);
  return these.find((item) => (left.set(item, (left.get(item) ?? 0) - 1).get(item) ?? 0) < 0);
}

/** Servers accept a name that is taken. It is free if the code means the same with it as with a name that nobody uses. */
async function clashOf(
  inquiry: Inquiry,
  named: Named,
  renaming: Renaming,
  holders: Set<string>,
): Promise<string | undefined> {
  const checked = renaming.draft.paths.filter((path) => path === named.path || holders.has(path));
  const wanted = await meaningOf(inquiry, renaming, checked);
  const safe = await meaningOf(inquiry, await draftRename(inquiry, named, unusedName(named.name)), checked);
  const placesOf = ({ errors }: Meaning): string[] => errors.map(([place]) => place);
  const broken = firstExtra(placesOf(wanted), placesOf(safe));
  const error = wanted.errors.findLast(([place]) => place === broken);
  if (error) return `it would cause an error at ${error[0]}: ${oneLine(error[1], 200)}`;
  const differing = firstExtra(wanted.references, safe.references) ?? firstExtra(safe.references, wanted.references);
  if (!differing) return undefined;
  // A file that is not changed may be one that the rules withhold.
  const isChanged = renaming.draft.paths.some((path) => differing.startsWith(`${inquiry.tree.shown(path)}:`));
  return `it would be mixed up with another of that name${isChanged ? `, at ${differing}` : ""}.`;
}

const mayBeKeyword = (name: string): boolean => /^[A-Za-z][a-z]+$/.test(name);

/** TypeScript 5 throws when it is shown one of these in an export. */
function refuseReserved(path: string, { newName, isMember }: RenameRequest): void {
  if (isMember || languageOf(path) !== typescript) return;
  if (!attempt("trying a new name", () => parse(`let ${newName};`, { sourceType: "module" })))
    throw invalid(`the name ${newName} is reserved by the language.`, chooseAnother);
}

export async function rename(input: RenameRequest, call: ServerCall, file: Target): Promise<Renamed> {
  const tree = new Tree(call.workspace);
  const path = tree.ownPathOf(file);
  const { newName } = input;
  refuseReserved(path, input);
  const { renaming, clash } = await useServer(call, tree, path, async (inquiry) => {
    if (!inquiry.server.capabilities.renameProvider) throw inquiry.unable("rename", "Use code.replace.");
    const holders = input.newNameMentions
      .map((each) => tree.absolute(each))
      .filter((each) => inquiry.server.serves(each));
    const named = await openDeclared(inquiry, path, input);
    const renaming = await draftRename(inquiry, named, newName);
    if (!renaming.draft.paths.includes(path)) {
      const message = `${inquiry.name} does not know ${input.name} in ${tree.shown(path)}.`;
      throw new CodeModeError("NO_MATCH", message, "Nothing was changed. Is the file part of the build?");
    }
    if (holders.length === 0 && !mayBeKeyword(newName)) return { renaming };
    return { renaming, clash: await clashOf(inquiry, named, renaming, new Set(holders)) };
  });
  const { draft, places } = renaming;
  await draft.checkReadable(call);
  if (clash) throw invalid(`the name ${newName} is taken: ${clash}`, chooseAnother);
  await call.workspace.apply({ kind: "files", ...(await draft.changes()) }, call);
  return { files: draft.paths.map((each) => tree.shown(each)), occurrences: places.length };
}
