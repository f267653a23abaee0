import { parse } from "@babel/parser";
import { without } from "../../core/counts.js";
import { CodeModeError, invalid } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { oneLine } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import type { Renamed, RenameRequest, ServerCall } from "./call.js";
import { openDeclared } from "./declared.js";
import type { FilePosition, Inquiry } from "./inquiry.js";
import { servedLanguageOf, typescript } from "./languages.js";
import type { NamePosition, Renaming } from "./rename-draft.js";
import { draftRename, unusedName } from "./rename-draft.js";
import { Tree } from "./tree.js";
import { useServer } from "./use.js";

const chooseAnother = "Nothing was changed. Choose another name.";

/** What a name refers to and which errors there are. Each place is written as `file:line`. */
interface Meaning {
  references: string[];
  errors: [place: string, message: string][];
}

/** What the code means once a rename is made. */
async function meaningOf(inquiry: Inquiry, { draft, declaration }: Renaming, checked: string[]): Promise<Meaning> {
  const { server, tree, signal } = inquiry;
  const label = ({ path, position }: FilePosition): string => `${tree.shown(path)}:${position.line + 1}`;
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

/**
 * Says why the new name clashes, if it does. Servers accept a name that is taken, so the rename is compared with one to
 * a name that nobody uses: both must give the same references and errors.
 */
async function clashOf(
  inquiry: Inquiry,
  named: NamePosition,
  renaming: Renaming,
  withNewName: Set<string>,
): Promise<string | undefined> {
  const checked = renaming.draft.paths.filter((path) => path === named.path || withNewName.has(path));
  const wanted = await meaningOf(inquiry, renaming, checked);
  const safe = await meaningOf(inquiry, await draftRename(inquiry, named, unusedName(named.name)), checked);
  const placesOf = ({ errors }: Meaning): string[] => errors.map(([place]) => place);
  const [broken] = without(placesOf(wanted), placesOf(safe));
  const error = wanted.errors.findLast(([place]) => place === broken);
  if (error) return `it would cause an error at ${error[0]}: ${oneLine(error[1], 200)}`;
  const differing = without(wanted.references, safe.references)[0] ?? without(safe.references, wanted.references)[0];
  if (!differing) return undefined;
  // Only a changed file is named. Any other may be one that the read rules withhold.
  const isChanged = renaming.draft.paths.some((path) => differing.startsWith(`${inquiry.tree.shown(path)}:`));
  return `it would be mixed up with another of that name${isChanged ? `, at ${differing}` : ""}.`;
}

const mayBeKeyword = (name: string): boolean => /^[A-Za-z][a-z]+$/.test(name);

/** Refuses a reserved word before the server sees it, because TypeScript 5 throws on one in an export. */
function refuseReserved(path: string, { newName, isMember }: RenameRequest): void {
  if (isMember || servedLanguageOf(path) !== typescript) return;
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
    const withNewName = input.newNameMentions
      .map((each) => tree.absolute(each))
      .filter((each) => inquiry.server.serves(each));
    const named = await openDeclared(inquiry, path, input);
    const renaming = await draftRename(inquiry, named, newName);
    if (!renaming.draft.paths.includes(path)) {
      const message = `${inquiry.name} does not know ${input.name} in ${tree.shown(path)}.`;
      throw new CodeModeError("NO_MATCH", message, "Nothing was changed. Is the file part of the build?");
    }
    if (withNewName.length === 0 && !mayBeKeyword(newName)) return { renaming };
    return { renaming, clash: await clashOf(inquiry, named, renaming, new Set(withNewName)) };
  });
  const { draft, places } = renaming;
  await draft.checkReadable(call);
  if (clash) throw invalid(`the name ${newName} is taken: ${clash}`, chooseAnother);
  await call.workspace.apply({ kind: "files", ...(await draft.changes()) }, call);
  return { files: draft.paths.map((each) => tree.shown(each)), occurrences: places.length };
}
