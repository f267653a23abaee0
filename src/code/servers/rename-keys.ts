// Keys of object literals that have a member's name and no type. Such an object may be merged into an instance, or stand in for one.
import { literalSource } from "../../core/text.js";
import type { Found } from "../scan-output.js";
import type { Span } from "../source.js";
import { keyOf } from "./inquiry.js";
import { type Occurrence, refersTo } from "./rename-occurrences.js";
import { byText, type Plan, Refusal, type Survey } from "./rename-plan.js";
import { isJavaScript } from "./rename-typings.js";

/** The entry of an object literal whose key it is. */
function entryOf({ syntax, offset }: Occurrence): Found | undefined {
  const entry = syntax.around("entry", offset);
  const key = entry?.single.KEY ?? entry;
  return key && key.start <= offset && offset < key.end ? entry : undefined;
}

/** Whether a type declares the key. A server also leads from a key to itself, and from a shorthand to its variable. */
function isTyped({ occurrences }: Survey, { key, definitions, syntax }: Occurrence, entry: Found): boolean {
  const variables = occurrences.filter(({ role }) => ["name", "import", "shorthand"].includes(role));
  const own = [key, keyOf(syntax.at((entry.single.KEY ?? entry).start)), ...variables.map((each) => each.key)];
  return definitions.some((each) => !own.includes(keyOf(each)));
}

/** Whether the literal is merged into a value that has the member, as in `Object.assign(new Help(), { name })`. */
async function isMergedInto(
  survey: Survey,
  { syntax }: Occurrence,
  literal: Span,
  family: Set<string>,
): Promise<boolean> {
  const { inquiry, request } = survey;
  const target = syntax.all("merged").find(({ start }) => start === literal.start)?.single.OF;
  if (!target) return false;
  const { path, text } = syntax;
  inquiry.server.documents.pretend(path, `${text.slice(0, target.end)}.${request.name}${text.slice(target.end)}`);
  const { line, character } = syntax.at(target.end).position;
  const definitions = await inquiry.definitions({ path, position: { line, character: character + 1 } });
  inquiry.server.documents.restore();
  // The probe has moved what follows it on its line.
  const unmoved = definitions.map((each) => {
    const isMoved = each.path === path && each.position.line === line && each.position.character > character;
    const shift = isMoved ? request.name.length + 1 : 0;
    return { ...each, position: { ...each.position, character: each.position.character - shift } };
  });
  return unmoved.some((each) => family.has(keyOf(each)));
}

/** Where the literal goes: nowhere, since its variable is only read from, into a call or a spread, or elsewhere. */
function fateOf({ syntax }: Occurrence, literal: Span): "confined" | "passed" | "unknown" {
  if (syntax.all("argument").some(({ start, end }) => start <= literal.start && literal.end <= end)) return "passed";
  const before = syntax.text.slice(Math.max(0, literal.start - 200), literal.start);
  const [, exported, variable] = /(export\s+)?\b(?:const|let|var)\s+([\w$]+)\s*=\s*$/.exec(before) ?? [];
  if (!variable) return "unknown";
  const word = literalSource(variable);
  if (new RegExp(`([(,]\\s*|\\.\\.\\.)${word}\\s*[,)}]`).test(syntax.text)) return "passed";
  const wholeUses = syntax.text.match(new RegExp(`(?<![\\w$.])${word}(?![\\w$]|\\??\\.|\\[)`, "g")) ?? [];
  return exported || wholeUses.length > 1 ? "unknown" : "confined";
}

/** Renames the keys that are known to be the member, and refuses where one may well be. Returns the renamed ones. */
export async function planKeys(
  survey: Survey,
  plan: Plan,
  others: Occurrence[],
  family: Set<string>,
  isMethod: boolean,
): Promise<Occurrence[]> {
  const { declared, request } = survey;
  const { name } = request;
  const takesAnyKey = /\bObject\.assign\(\s*this\s*,\s*[^\s{]/.test(declared.syntax.slice(declared.owner));
  const renamed: Occurrence[] = [];
  for (const each of others) {
    const entry = entryOf(each);
    const literal = entry?.single.OF;
    if (!entry || !literal) continue;
    if (await isMergedInto(survey, each, literal, family)) {
      plan.rename(each, (newName) => (entry.single.KEY ? newName : `${newName}: ${name}`));
      renamed.push(each);
      continue;
    }
    const fate = fateOf(each, literal);
    const value = each.syntax.text.slice(entry.single.KEY?.end ?? entry.end, entry.end);
    const isData = /^\s*:\s*(["'`[{\d-]|(true|false|null)$)/.test(value);
    if (fate === "confined" || (isMethod && isData) || (isTyped(survey, each, entry) && !takesAnyKey)) continue;

    const hasReaders = others.some((other) => other !== each && refersTo(other, new Set([each.key])));
    // In TypeScript, an object that stands in for an instance mostly has its type, or else the rename adds an error.
    const isFunction = /^\s*([(<]|:\s*(async\b|function\b|(\([^)]*\)[^=]*|[\w$]+\s*)=>))/.test(value);
    const isUnchecked = isJavaScript(each) || takesAnyKey || (isMethod && isFunction && fate === "passed");
    if (isUnchecked && (fate === "passed" || !hasReaders)) {
      const reason = `an object has the key ${name}, and no type says whether it overrides or stands in for this one.`;
      const owner = declared.syntax.slice(declared.owner?.single.NAME) || "T";
      throw new Refusal(each, reason, `Give the object a type, such as Partial<${owner}>, and rename again. ${byText}`);
    }
    plan.doubtful.push(each);
  }
  return renamed;
}
