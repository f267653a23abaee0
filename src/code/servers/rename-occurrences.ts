// Every place where a word stands, with the part that it plays there and what the server says that it refers to.
import { wholeWord } from "../../core/text.js";
import type { Found } from "../scan-output.js";
import type { Span } from "../source.js";
import type { Definition, FilePosition, Inquiry } from "./inquiry.js";
import { keyOf } from "./inquiry.js";
import type { Syntax } from "./rename-syntax.js";

/** The first of these rules that matches gives the role. */
const matchedRoles = ["reflection", "member", "shorthand", "keyword", "key", "declaration", "name", "string"] as const;

/**
 * `import` takes the name from a module and binds it, while `aliased` only takes it, as in `name as other`.
 * `module` is part of a module's path. `prose` is a comment, or anything in a language that has no rules.
 */
export type Role = (typeof matchedRoles)[number] | "import" | "aliased" | "module" | "prose";

export interface Occurrence extends FilePosition {
  key: string;
  syntax: Syntax;
  offset: number;
  role: Role;
  /** A member's receiver, a keyword's callee or an import's module. */
  of?: Span;
  /** The innermost class around it. */
  owner?: Found;
  scope: "module" | "class" | "function";
  /** Empty where the server cannot tie it to a declaration. */
  definitions: Definition[];
}

/** Whether it reads or writes a member of some value. */
export const isAccess = ({ role }: Occurrence): boolean => ["member", "reflection", "shorthand"].includes(role);

export const isUntied = ({ key, role, definitions }: Occurrence): boolean =>
  definitions.every((each) => ["shorthand", "import"].includes(role) && keyOf(each) === key);

export const refersTo = ({ definitions }: Occurrence, keys: { has(key: string): boolean }): boolean =>
  definitions.some((each) => !each.isModule && keys.has(keyOf(each)));

/** The text of the string that it stands in, without the quotes. */
export const stringAround = ({ syntax, offset }: Occurrence): string =>
  syntax.slice(syntax.around("string", offset)).replace(/^[a-z]*["']|["']$/gi, "");

export const textBefore = ({ syntax, offset }: Occurrence): string =>
  syntax.text.slice(Math.max(0, offset - 200), offset);

function roleInImport(syntax: Syntax, { start, end }: Span, statement: Found): Role {
  const { OF: module } = statement.single;
  const before = syntax.text.slice(statement.start, start);
  const after = syntax.text.slice(end, statement.end);
  if (module && module.start <= start && end <= module.end) return "module";
  if (/\sas\s+$/.test(before)) return "name";
  if (!module && (before.endsWith(".") || /^(\.|\s+as\s)/.test(after))) return "module";
  return /^\s+as\s/.test(after) ? "aliased" : "import";
}

function roleAt(syntax: Syntax, span: Span): Pick<Occurrence, "role" | "of"> {
  const role = matchedRoles.find((each) => syntax.around(each, span.start));
  if (!role) return { role: "prose" };
  const statement = syntax.around("from", span.start) ?? syntax.around("import", span.start);
  if (statement) return { role: roleInImport(syntax, span, statement), of: statement.single.OF };
  return { role, of: syntax.around(role, span.start)?.single.OF };
}

/** Asks no server, so `definitions` is empty. */
export function occurrencesIn(syntax: Syntax, word: string): Occurrence[] {
  return Array.from(syntax.text.matchAll(wholeWord(word)), ({ index: offset }): Occurrence => {
    const place = syntax.at(offset);
    const owner = syntax.around("class", offset);
    const inFunction = syntax.around("function", offset);
    let scope: Occurrence["scope"] = owner ? "class" : "module";
    if (inFunction && inFunction.start > (owner?.start ?? -1)) scope = "function";
    const role = roleAt(syntax, { start: offset, end: offset + word.length });
    return { ...place, ...role, key: keyOf(place), syntax, offset, owner, scope, definitions: [] };
  });
}

/** Turns `getattr(user, "name")` into `getattr(user  .name )`, which a server can resolve. No offset moves. */
function withoutReflection(syntax: Syntax): string {
  let { text } = syntax;
  for (const { start, end, single } of syntax.all("reflection")) {
    const receiverEnd = single.OF?.end ?? start;
    const gap = text.slice(receiverEnd, start).replace(",", " ");
    text = `${text.slice(0, receiverEnd)}${gap}.${text.slice(start + 1, end - 1)} ${text.slice(end)}`;
  }
  return text;
}

/** Fills in the definitions. The server must have the files as they are on disk. */
export async function tie(inquiry: Inquiry, occurrences: Occurrence[]): Promise<void> {
  const { documents, capabilities } = inquiry.server;
  if (!capabilities.definitionProvider) return;
  const ask = async (some: Occurrence[]): Promise<void> => {
    for (const each of some) each.definitions = await inquiry.definitions(each);
  };
  await ask(occurrences.filter(({ role }) => role !== "reflection"));
  const reflections = occurrences.filter(({ role }) => role === "reflection");
  for (const syntax of new Set(reflections.map((each) => each.syntax)))
    documents.pretend(syntax.path, withoutReflection(syntax));
  await ask(reflections);
  documents.restore();
}
