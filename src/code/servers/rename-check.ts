// Tries a drafted rename on the server, and refuses one that adds an error or changes what a name refers to.
import { without } from "../../core/counts.js";
import { oneLine } from "../../core/text.js";
import type { FilePosition, Inquiry } from "./inquiry.js";
import { draftRename, type Renaming, unusedName } from "./rename-draft.js";
import { byText, chooseAnother, type Plan, Refusal, type Survey } from "./rename-plan.js";

type Problem = FilePosition & { message: string };

/** The files as the server has them now. Only those with an error are in the result. */
async function errorsIn({ server, signal }: Inquiry, paths: Iterable<string>): Promise<Map<string, Problem[]>> {
  const errors = new Map<string, Problem[]>();
  for (const path of paths) {
    const found = await server.errorsIn(path, signal);
    const problems = found.map(({ range, message }) => ({ path, position: range.start, message: String(message) }));
    if (problems.length > 0) errors.set(path, problems);
  }
  return errors;
}

const lineOf = ({ path, position }: FilePosition): string => `${position.line} ${path}`;

/** The first of `these` on a line that has more of them than of `those`. */
function firstBeyond<T extends FilePosition>(these: T[], those: FilePosition[]): T | undefined {
  const [line] = without(these.map(lineOf), those.map(lineOf));
  return these.findLast((each) => lineOf(each) === line);
}

/** A file to which a line is added has its errors on other lines, so there they are only counted. */
function addedError(
  after: Map<string, Problem[]>,
  before: Map<string, Problem[]>,
  grown: string[],
): Problem | undefined {
  for (const [path, errors] of after) {
    const earlier = before.get(path) ?? [];
    const added = firstBeyond(errors, earlier);
    if (added && (!grown.includes(path) || errors.length > earlier.length)) return added;
  }
  return undefined;
}

const mayBeKeyword = (name: string): boolean => /^[A-Za-z][a-z]+$/.test(name);

export async function checkRename(survey: Survey, plan: Plan, wanted: Renaming): Promise<void> {
  const { inquiry, declared, occurrences, request } = survey;
  const { documents } = inquiry.server;
  const mentions = occurrences.filter(({ role }) => role !== "prose").map(({ path }) => path);
  const candidates = [...new Set([...wanted.draft.paths, ...mentions, ...plan.dependents])];
  await inquiry.open(candidates);
  const checked = candidates.filter((path) => documents.sourceOf(path));
  const mayClash = request.newNameMentions.length > 0 || mayBeKeyword(request.newName);

  wanted.draft.show();
  const errors = await errorsIn(inquiry, checked);
  const references = mayClash ? await inquiry.references(wanted.declaration, true) : [];
  documents.restore();

  // Servers accept a name that is taken, so the rename is compared with one to a name that nobody uses.
  if (mayClash) {
    const safe = await draftRename(inquiry, { ...declared, ...request }, unusedName(request.name), plan);
    safe.draft.show();
    const error = addedError(errors, await errorsIn(inquiry, errors.keys()), []);
    const safeReferences = await inquiry.references(safe.declaration, true);
    documents.restore();
    if (error) throw new Refusal(error, `it would cause an error: ${oneLine(error.message, 200)}`, chooseAnother, true);
    const differing = firstBeyond(references, safeReferences) ?? firstBeyond(safeReferences, references);
    if (differing) throw new Refusal(differing, "it would be mixed up with another of that name.", chooseAnother, true);
  }

  const error = addedError(errors, await errorsIn(inquiry, errors.keys()), plan.grownFiles);
  if (error) throw new Refusal(error, `it would cause an error: ${oneLine(error.message, 200)}`, byText);
}
