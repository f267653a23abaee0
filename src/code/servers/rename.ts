import { parse } from "@babel/parser";
import { CodeModeError, invalid } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { count, some } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import { printTree, scanCopies } from "../ast-grep.js";
import type { Parser } from "../codebase.js";
import type { FileLine, LinesLeft, RenameReport, RenameRequest, ServerCall } from "./call.js";
import { openDeclared } from "./declared.js";
import type { FilePosition, Inquiry } from "./inquiry.js";
import { keyOf } from "./inquiry.js";
import { python, servedLanguageOf, typescript } from "./languages.js";
import { isBuilt, packageOf } from "./rename-builds.js";
import { checkRename } from "./rename-check.js";
import { draftRename, type Renaming } from "./rename-draft.js";
import { isUntied, occurrencesIn, tie } from "./rename-occurrences.js";
import { chooseAnother, Plan, Refusal, type Survey } from "./rename-plan.js";
import { planPython } from "./rename-python.js";
import { Syntaxes } from "./rename-syntax.js";
import { planTypeScript } from "./rename-typescript.js";
import { Tree } from "./tree.js";
import { useServer } from "./use.js";

const pythonKeywords =
  `False None True and as assert async await break class continue def del elif else except finally for
  from global if import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/);

/** A server would report a reserved word as a clash, and TypeScript 5 throws on one in an export. */
function isReserved(path: string, { newName, isMember }: RenameRequest): boolean {
  const language = servedLanguageOf(path);
  if (language === python) return pythonKeywords.includes(newName);
  if (isMember || language !== typescript) return false;
  return !attempt("trying a new name", () => parse(`let ${newName};`, { sourceType: "module" }));
}

function unknownError({ name, tree }: Inquiry, path: string, request: RenameRequest): CodeModeError {
  const message = `${name} does not know ${request.name} in ${tree.shown(path)}.`;
  return new CodeModeError("NO_MATCH", message, "This call changed nothing. Is the file part of the build?");
}

async function surveyOf(inquiry: Inquiry, path: string, request: RenameRequest, call: ServerCall): Promise<Survey> {
  const { server, tree } = inquiry;
  const named = await openDeclared(inquiry, path, request);
  await inquiry.open([path, ...[...request.mentions, ...request.wildcards].map((file) => tree.absolute(file))]);
  const opened = (files: string[]): string[] =>
    files.map((file) => tree.absolute(file)).filter((each) => server.documents.sourceOf(each));
  const paths = [path, ...opened(request.mentions)];
  // The script's search passes over ignored files. In Python no rename of the server's will find them.
  if (servedLanguageOf(path) === python)
    for (const use of await inquiry.references(named, true)) if (tree.owns(use.path)) paths.push(use.path);
  const parser: Parser = {
    scan: (batch) => scanCopies(batch, call),
    printTree: (language, pattern) => printTree(language, pattern, call),
  };
  const syntaxes = new Syntaxes(inquiry, parser, [request.name, request.newName]);
  const occurrences = (await syntaxes.of(paths)).flatMap((syntax) => occurrencesIn(syntax, request.name));
  const declared = occurrences.find(({ key }) => key === keyOf(named));
  if (!declared) throw unknownError(inquiry, path, request);
  return { inquiry, syntaxes, request, declared, occurrences, wildcards: opened(request.wildcards) };
}

async function planOf(survey: Survey): Promise<Plan> {
  const { inquiry, declared, occurrences, request } = survey;
  const language = servedLanguageOf(declared.path);
  if (language === typescript) return planTypeScript(survey);
  if (request.keepExports && language !== python)
    throw new CodeModeError("UNSUPPORTED", "keepExports is for JavaScript, TypeScript and Python.", "Leave it out.");
  await tie(inquiry, occurrences);
  if (language === python) return planPython(survey);
  const plan = new Plan();
  plan.seeds.push(declared);
  return plan;
}

async function errorFor(
  { at, reason, hint, isClash }: Refusal,
  tree: Tree,
  newName: string,
  { access }: ServerCall,
): Promise<CodeModeError> {
  const { real } = tree.locate(at.path);
  await access.reviewReads([real]);
  const why = access.mayRead(real)
    ? `at ${tree.shown(at.path)}:${at.position.line + 1}, ${reason}`
    : "the reason lies in a file that the read rules withhold.";
  const advice = `This call changed nothing. ${hint}`;
  if (isClash) return invalid(`the name ${newName} is taken: ${why}`, advice);
  return new CodeModeError("UNSUPPORTED", `it cannot be renamed safely: ${why}`, advice);
}

/** Of the lines that still have the name: those that are known to mean something else, and those that may be the member. */
function linesLeft({ inquiry, occurrences, request }: Survey, plan: Plan, { origins }: Renaming): LinesLeft {
  const insertions = plan.edits.filter(({ isInsertion }) => isInsertion);
  /** Its line once the insertions are made. */
  function lineOf({ path, position }: FilePosition): FileLine {
    const above = insertions.filter((each) => each.path === path && each.position.line < position.line);
    return { file: inquiry.tree.shown(path), line: position.line + above.length + 1 };
  }
  const left = occurrences.filter(({ key }) => !origins.has(key));
  const open = new Set([...left.filter(isUntied), ...plan.doubtful].map((each) => JSON.stringify(lineOf(each))));
  // The aliases that keepExports writes are what was asked for.
  const aliases = occurrences.filter(
    ({ key, path }) => request.keepExports && origins.has(key) && plan.reexporters.has(path),
  );
  const added = insertions.map(lineOf).map(({ file, line }) => ({ file, line: line + 1 }));
  const known = [...[...left, ...aliases].map(lineOf), ...added];
  return { unrelated: known.filter((each) => !open.has(JSON.stringify(each))), doubtful: plan.doubtful.map(lineOf) };
}

/** What the script should know of a rename that was made. `built` are the builds' files that it went through. */
function notesOf(survey: Survey, plan: Plan, renaming: Renaming, built: string[]): string[] {
  const { inquiry, request, declared } = survey;
  const { tree } = inquiry;
  const notes: string[] = [];
  const reexporters = [...plan.reexporters].filter((path) => !isBuilt(survey, path)).map((path) => tree.shown(path));
  if (reexporters.length > 0 && !request.keepExports)
    notes.push(
      `code.rename also changed the name that is re-exported by ${some(reexporters.sort(), 3)}. { keepExports: true } keeps ${request.name} there.`,
    );
  const placeOf = ({ path, position }: FilePosition): string => `${tree.shown(path)}:${position.line + 1}`;
  const kept = plan.keptExports.filter(({ path }) => !plan.reexporters.has(path));
  if (kept.length > 0)
    notes.push(
      `code.rename kept ${request.name} as the exported name at ${some(kept.map(placeOf), 3)}, since it may be read from an untyped value.`,
    );
  if (plan.inferred.length > 0)
    notes.push(
      `code.rename took along ${count(plan.inferred.length, "use")} on untyped values, since nothing else has that name: ${some(plan.inferred.map(placeOf), 3)}.`,
    );
  const home = packageOf(tree, declared.path);
  if (built.length > 0 && renaming.draft.paths.some((path) => packageOf(tree, path) !== home)) {
    const packages = new Set(built.map((path) => tree.shown(packageOf(tree, path)) || "."));
    notes.push(`Rebuild ${some([...packages], 3)}: other packages import the build, which still has ${request.name}.`);
  }
  return notes;
}

export async function rename(request: RenameRequest, call: ServerCall, file: Target): Promise<RenameReport> {
  const tree = new Tree(call.workspace);
  const path = tree.ownPathOf(file);
  const { newName } = request;
  if (isReserved(path, request)) throw invalid(`the name ${newName} is reserved by the language.`, chooseAnother);
  const { renaming, notes, lines } = await useServer(call, tree, path, async (inquiry) => {
    if (!inquiry.server.capabilities.renameProvider) throw inquiry.unable("rename", "Use code.replace.");
    const survey = await surveyOf(inquiry, path, request, call);
    const plan = await planOf(survey);
    const renaming = await draftRename(inquiry, { ...survey.declared, ...request }, newName, plan);
    if (!renaming.draft.paths.includes(path)) throw unknownError(inquiry, path, request);
    await checkRename(survey, plan, renaming);
    const built = renaming.draft.paths.filter((each) => isBuilt(survey, each));
    for (const each of built) renaming.draft.drop(each);
    return {
      renaming,
      notes: notesOf(survey, plan, renaming, built),
      lines: linesLeft(survey, plan, renaming),
    };
  }).catch(async (error) => {
    throw error instanceof Refusal ? await errorFor(error, tree, newName, call) : error;
  });
  const { draft, places } = renaming;
  await draft.checkReadable(call);
  const written = new Set(draft.paths);
  await call.workspace.apply({ kind: "files", isComputed: true, ...(await draft.changes()) }, call);
  for (const note of notes) call.note(note);
  const occurrences = places.filter((place) => written.has(place.path)).length;
  return { files: draft.paths.map((each) => tree.shown(each)), occurrences, ...lines };
}
