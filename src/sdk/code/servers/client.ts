// The script's side: it finds the declaration, and by grep the files that a server has to be shown.

import { basename, resolve } from "node:path";
import pLimit from "p-limit";
import { isCode } from "../../../code/languages.js";
import { likeliestUsesFirst, someLines } from "../../../code/remaining.js";
import { type Resolved, refuseTakenName, resolveName, type Sought, soughtBy } from "../../../code/resolve.js";
import type { NameRequest } from "../../../code/servers/call.js";
import { invalid } from "../../../core/errors.js";
import { count, literalSource } from "../../../core/text.js";
import { check, flag, optionsOf, positive, word, words } from "../../../core/validate.js";
import { type Context, withoutNotes } from "../../context.js";
import { untilFresh } from "../../fs/editing.js";
import { printedBy } from "../../printers.js";
import { glob } from "../../search/glob.js";
import { isFile } from "../../search/where.js";
import { codebaseOf } from "../codebase.js";
import type { Code, Hit, Name, Refactored, RenameOptions, Which } from "../contract.js";
import { findingPrinter } from "../printers.js";
import { hitOf, lineKey, withRemaining } from "../remaining.js";
import { serverOperations } from "./contract.js";
import { filesOf, filesWith, mentionsOf, ofName, wholeName } from "./mentions.js";
import { move } from "./move.js";

const identifier = /^#?[\p{ID_Start}_$][\p{ID_Continue}$]*$/u;

/** `mentions` are the project's files that have the name. If the whole project is meant, it is not searched again. */
function resolveAmong(context: Context, sought: Sought, mentions: string[]): Promise<Resolved> {
  const { directory, worktree } = context.host.view;
  const codebase = codebaseOf(context, { path: sought.which.file });
  if (sought.which.file !== undefined || directory !== worktree) return resolveName(codebase, sought);
  return resolveName({ ...codebase, search: async () => mentions.filter(isCode) }, sought);
}

function declared({ declaration, ownName, position }: Resolved, mentions: string[]): NameRequest {
  return {
    file: declaration.file,
    line: position.line + 1,
    column: position.character,
    name: ownName,
    isMember: declaration.name !== ownName,
    mentions,
  };
}

async function references(context: Context, name: Name, which?: Which): Promise<Hit[]> {
  const sought = soughtBy(name, which);
  const lines = await mentionsOf(context, [sought.ownName]);
  const mentions = filesOf(lines);
  const request = declared(await resolveAmong(context, sought, mentions), mentions);
  const uses = await context.host.call(serverOperations.references, request);
  const known = new Set([request, ...uses].map(lineKey));
  const others = lines.filter((each) => !known.has(lineKey(each)));
  // A server cannot see a use through an untyped value.
  if (others.length > 0)
    context.host.note(
      `code.references left out ${count(others.length, "other line")} with that word: ${someLines(likeliestUsesFirst(others, request.name))}`,
    );
  return uses.map(hitOf);
}

/** Matches a wildcard that may pass the name on. It matches the name too, because a search that finds nothing says why. */
function mayPassOn({ declaration, language, ownName }: Resolved): RegExp {
  const stem = basename(declaration.file).replace(/(\.d)?\.\w+$/, "");
  const module = stem === "index" ? "" : literalSource(stem);
  const wildcard = language === "python" ? " import \\*" : `export (type )?\\* from .*${module}`;
  return new RegExp(`${wildcard}|${wholeName(ownName).source}`);
}

const renameOptions = optionsOf({ file: word, line: positive, keepExports: flag });

async function rename(context: Context, name: Name, given: string, options?: RenameOptions): Promise<Refactored> {
  const { keepExports = false, ...which } = check(renameOptions, options, "options") ?? {};
  // "User.save" may well be renamed to "User.store".
  const newName = check(word, given, "newName").split(/\.|::/).at(-1) as string;
  const ownerOf = (full: string): string => full.split(/\.|::/).slice(0, -1).join(".");
  if (!identifier.test(newName) || ![ownerOf(check(word, name, "name")), ""].includes(ownerOf(given)))
    throw invalid(`${JSON.stringify(given)} is not a name for it.`, 'Give the new name alone, such as "fetchUser".');
  const sought = soughtBy(name, which);
  const bothNames = [sought.ownName, newName];
  const before = await mentionsOf(context, bothNames);
  const mentions = filesOf(ofName(before, sought.ownName));
  const resolved = await resolveAmong(context, sought, mentions);
  const newNameMentions = filesOf(ofName(before, newName));
  if (resolved.ownName === newName) throw invalid("that is its name already.");
  if (newNameMentions.includes(resolved.declaration.file))
    await refuseTakenName(codebaseOf(withoutNotes(context), {}), resolved, newName);
  const old = declared(resolved, mentions);
  const wildcards = old.isMember ? [] : await filesWith(context, mayPassOn(resolved));
  const request = { ...old, newName, newNameMentions, wildcards, keepExports };
  const { unrelated, doubtful, ...changed } = await context.host.call(serverOperations.rename, request);
  // Both names are sought, because a search that finds nothing goes on through ignored files to say why.
  const after = ofName(await mentionsOf(context, bothNames), old.name);
  const unrelatedLines = new Set(unrelated.map(lineKey));
  const doubtfulLines = new Set(doubtful.map(lineKey));
  const left = after.filter((each) => !unrelatedLines.has(lineKey(each)));
  const first = left.filter((each) => doubtfulLines.has(lineKey(each)));
  const result = { ...changed, unrelated: after.length - left.length };
  return withRemaining(context, "code.rename", result, old.name, [...first, ...likeliestUsesFirst(left, old.name)]);
}

async function diagnostics(context: Context, files: string | string[] = context.host.view.worktree) {
  const named: string[] = [];
  const listed: string[][] = [];
  for (const path of [check(words, files, "files")].flat()) {
    if (await isFile(context, path)) named.push(path);
    else listed.push(await glob(withoutNotes(context), "**/*.*", { cwd: path, maxResults: Infinity }));
  }
  // A script may pass the `files` of a change that changed nothing.
  if (files.length === 0) return [];
  const { directory, worktree } = context.host.view;
  const isWhole = [files].flat().some((path) => [directory, worktree].includes(resolve(directory, path)));
  const errors = await context.host.call(serverOperations.diagnostics, { named, listed: listed.flat(), isWhole });
  return errors.map((each) => printedBy(findingPrinter, each));
}

export function createServerCalls(context: Context): Pick<Code, "references" | "rename" | "move" | "diagnostics"> {
  const { calls } = context;
  // The calls take turns, so that each of several renames in one Promise.all sees the result of the one before.
  const inTurn = pLimit(1);
  const onFreshFiles = <T>(work: () => Promise<T>): Promise<T> => inTurn(() => untilFresh(work));
  return {
    references: calls.define("code.references", (name, which) => onFreshFiles(() => references(context, name, which))),
    rename: calls.define("code.rename", (name, newName, options) =>
      onFreshFiles(() => rename(context, name, newName, options)),
    ),
    move: calls.define("code.move", (from, to) => onFreshFiles(() => move(context, from, to))),
    diagnostics: calls.define("code.diagnostics", (files) => onFreshFiles(() => diagnostics(context, files))),
  };
}
