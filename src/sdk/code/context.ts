// The script's side of code.context.
import { findDefinition } from "../../code/editing/definition.js";
import { parse } from "../../code/editing/parsed.js";
import { FileBlocks } from "../../code/reading/blocks.js";
import { mentionsOf } from "../../code/reading/mentions.js";
import { UseFinder } from "../../code/reading/uses.js";
import { type Sought, soughtBy } from "../../code/resolve.js";
import { contains } from "../../code/source.js";
import { hasCode, invalid, toFailure } from "../../core/errors.js";
import { check, words } from "../../core/validate.js";
import type { Context } from "../context.js";
import { printedBy } from "../printers.js";
import { otherNames } from "../search/grep.js";
import { codebaseOf } from "./codebase.js";
import type { Hit, Surroundings, Which } from "./contract.js";
import { contextPrinter, membersOf } from "./print-reading.js";
import { wholeDefinitionPrinter } from "./printers.js";

async function surroundingsOf(context: Context, sought: Sought, finder: UseFinder): Promise<Surroundings> {
  const codebase = codebaseOf(context, {});
  const found = await findDefinition(codebaseOf(context, { path: sought.which.file }), sought);
  // A local variable hides a namesake elsewhere, so the locals are needed too.
  const defined = { ...found, parsed: await parse(codebase, found.parsed.source, { withLocals: true }) };
  const { declaration, own, parsed } = defined;
  const definition = new FileBlocks(parsed).definitionOf({ declaration, span: own });
  const members = parsed.declared.filter(
    ({ span, isLocal }) => !isLocal && contains(own, span) && !contains(span, own),
  );
  membersOf.set(
    definition,
    members.map((member) => member.declaration),
  );
  const uses = await finder.usesOf(defined);
  const { callers, tests } = await mentionsOf(codebase, defined);
  const hits = callers.map((caller) => Object.defineProperties(caller, otherNames) as Hit);
  // A script may print a part alone.
  for (const each of [definition, ...tests]) printedBy(wholeDefinitionPrinter, each);
  return printedBy(contextPrinter, { definition, uses, callers: hits, tests });
}

/** A name that is unknown or ambiguous gets a note, unless all are. */
export async function codeContext(
  context: Context,
  given: string | string[],
  options?: Which,
): Promise<Surroundings[]> {
  const names = [...new Set([check(words, given, "names")].flat())];
  if (names.length === 0) throw invalid("names is empty.", 'Give one such as "fetchUser" or "User.save".');
  const finder = new UseFinder(codebaseOf(context, {}));
  const all: Surroundings[] = [];
  const misses: { name: string; error: unknown }[] = [];
  for (const sought of names.map((name) => soughtBy(name, options))) {
    try {
      all.push(await surroundingsOf(context, sought, finder));
    } catch (error) {
      if (!hasCode(error, "NO_MATCH", "AMBIGUOUS_MATCH")) throw error;
      misses.push({ name: sought.name, error });
    }
  }
  const fatal = all.length === 0 ? misses.shift() : undefined;
  for (const { name, error } of misses) {
    const { message, hint = "" } = toFailure(error);
    context.host.note(`code.context left out ${name}: ${message} ${hint}`);
  }
  if (fatal) throw fatal.error;
  return all;
}
