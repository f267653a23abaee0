// Plans a rename in JavaScript and TypeScript. The server does most of it; this adds what the server cannot see.
import { literalSource } from "../../core/text.js";
import { keyOf } from "./inquiry.js";
import { copiesOf, isBuilt, isBundle, packageNameOf, sourcesOf, typesOf } from "./rename-builds.js";
import { draftRename, renameAt } from "./rename-draft.js";
import {
  isAccess,
  isUntied,
  type Occurrence,
  occurrencesIn,
  refersTo,
  textBefore,
  tie,
  wholeWord,
} from "./rename-occurrences.js";
import { byText, chooseAnother, lineAfter, moduleNameOf, Plan, Refusal, type Survey } from "./rename-plan.js";
import { doubtAbout, renameUntyped } from "./rename-untyped.js";

/** The language calls these by their names. */
const implicitMembers = ["constructor", "toString", "toJSON", "valueOf", "then"];

const unquoted = (text: string): string => text.slice(1, -1);

/**
 * Seeds a member's family. A rename from one declaration misses the second interface of a class that implements two,
 * and stops at a build, on either side of it. So each declaration that is reached is asked in turn.
 */
async function seedFamily(survey: Survey, plan: Plan): Promise<void> {
  const { inquiry, syntaxes, declared, request } = survey;
  const family = new Map([[declared.key, declared]]);
  const reached = new Set<string>();
  for (const member of family.values()) {
    const size = reached.size;
    const edits = await renameAt(inquiry, member, request.newName);
    for (const [path, list] of edits) for (const { range } of list) reached.add(keyOf({ path, position: range.start }));
    if (reached.size === size && member !== declared) continue;
    if (member !== declared) plan.seeds.push(member);
    // TypeScript 5 leaves the standard library out of a rename, but not out of the references.
    if ((await inquiry.references(member, true)).some(({ path }) => !inquiry.tree.owns(path)))
      throw new Refusal(member, `${request.name} overrides or implements a library's member.`, "It has to stay.");
    const occurrences = (await syntaxes.of([...edits.keys()])).flatMap((each) => occurrencesIn(each, request.name));
    for (const each of occurrences.filter(({ role, key }) => role === "declaration" && reached.has(key))) {
      const twins = isBuilt(survey, each.path) ? sourcesOf(survey, each) : await copiesOf(survey, each);
      if (isBuilt(survey, each.path) && twins.length === 0)
        throw new Refusal(each, `${request.name} is declared in a generated file, whose source was not found.`, byText);
      for (const relative of [each, ...twins]) if (!family.has(relative.key)) family.set(relative.key, relative);
    }
  }
}

const valueKeywords = "function\\*?|class|const|let|var|enum|namespace";

function isExportedBy(text: string, name: string): boolean {
  const word = `(?<![\\w$])${literalSource(name)}(?![\\w$])`;
  const declared = `(?!default)(\\w+ )*(${valueKeywords}|interface|type) ${word}`;
  const listed = `(type )?\\{[^}]*${word}\\s*[,}]`;
  return new RegExp(`^export (${declared}|${listed})`, "m").test(text);
}

/** `export *` passes a name on without spelling it. To keep the old one there, it is spelled out below. */
async function planWildcards(survey: Survey, plan: Plan, source: Occurrence, paths: string[]): Promise<void> {
  const { inquiry, syntaxes, request } = survey;
  const { name } = request;
  const escaped = literalSource(name);
  if (!isExportedBy(source.syntax.text, name)) return;
  const isValue = new RegExp(`\\b(${valueKeywords}) ${escaped}(?![\\w$])`);
  for (const syntax of await syntaxes.of(paths)) {
    for (const statement of syntax.all("from")) {
      const [wildcard, type] = /^export\s*(type\s*)?\*\s*from/.exec(syntax.slice(statement)) ?? [];
      if (!wildcard) continue;
      const { OF: from = statement } = statement.single;
      const modules = await inquiry.definitions(syntax.at(from.start + 1));
      if (!modules.some(({ path }) => path === source.path)) continue;
      if (plan.keepsExports) plan.hidden.push({ path: syntax.path, statement: syntax.slice(statement) });
      if (isExportedBy(syntax.text, name)) continue;
      plan.reexporters.add(syntax.path);
      const keyword = type || !isValue.test(source.syntax.text) ? "export type" : "export";
      const rest = syntax.text.slice(from.start, statement.end);
      const lineFor = (newName: string): string => `${keyword} { ${newName} as ${name} } from ${rest}`;
      if (plan.keepsExports) plan.edits.push(lineAfter(syntax, statement, lineFor));
    }
  }
}

async function seedBuilds(survey: Survey, plan: Plan): Promise<void> {
  const { inquiry, declared } = survey;
  for (const copy of await copiesOf(survey, declared)) {
    // A bundle exports what the package's index does, and that keeps the old name.
    if (plan.keepsExports && plan.reexporters.size > 0 && isBundle(copy, declared)) continue;
    plan.seeds.push(copy);
    if (plan.keepsExports) await planWildcards(survey, plan, copy, await typesOf(inquiry, copy.path, /export \*/));
  }
}

async function planUntyped(survey: Survey, plan: Plan, others: Occurrence[]): Promise<void> {
  const { declared, request } = survey;
  const { name } = request;
  const isCast = ({ syntax, of }: Occurrence): boolean => /\bas any\)?$|^\(<any>/.test(syntax.slice(of));
  let uses = others.filter((each) => isAccess(each) && isUntied(each));
  // In TypeScript, `any` is mostly data from outside, and `data.trim()` is then the string's.
  if (name in String.prototype || name in Array.prototype)
    uses = uses.filter((each) => isCast(each) || !/\.[cm]?tsx?$/.test(each.path));
  const isMethod = /^\??\s*[(<]/.test(declared.syntax.text.slice(declared.offset + name.length));
  const isUncalled = ({ role, syntax, offset }: Occurrence): boolean =>
    role === "member" &&
    !/^["']?\]?\s*(\?\.)?([(<]|\.(call|apply|bind)\b)/.test(syntax.text.slice(offset + name.length));
  // Where a field has the method's name, a use that is not a call is the field's.
  const hasField = others.some((each) => isUncalled(each) && !isUntied(each));
  if (isMethod && hasField && !/\b[gs]et\s+$/.test(textBefore(declared)))
    uses = uses.filter((each) => !isUncalled(each));
  const read = isMethod || name.startsWith("_") ? undefined : uses.find((each) => !isCast(each));
  if (read) throw doubtAbout(read, name, "it may be data from outside");
  await renameUntyped(survey, plan, uses, others);
}

/** Follows the name into the factories of mocks, and refuses where an import of it cannot be followed. */
async function planModules(survey: Survey, plan: Plan, others: Occurrence[]): Promise<void> {
  const { inquiry, declared, request } = survey;
  const exporters = [declared.path, ...(plan.keepsExports ? [] : plan.reexporters)];
  const own = await packageNameOf(inquiry.tree, declared.path);
  const isExporter = (from: string): boolean => exporters.some((path) => moduleNameOf(path) === moduleNameOf(from));
  const isOwn = (from: string): boolean => own !== undefined && `${from}/`.startsWith(`${own}/`);
  for (const each of others) {
    const { syntax, role } = each;
    const mocked = unquoted(syntax.slice(syntax.around("mock", each.offset)?.single.OF));
    if (["key", "declaration"].includes(role) && isExporter(mocked)) {
      const isShorthand = /^\s*[,}]/.test(syntax.text.slice(each.offset + request.name.length));
      plan.rename(each, (newName) => (isShorthand ? `${newName}: ${request.name}` : newName));
    }
    const from = unquoted(syntax.slice(each.of));
    const isUnresolved = each.definitions.every(({ path }) => path === each.path);
    if (["import", "aliased"].includes(role) && isUnresolved && (isOwn(from) || isExporter(from))) {
      const reason = `${request.name} is imported from "${from}", where the language server does not find it.`;
      throw new Refusal(each, reason, "If that is a build, build it and rename again.");
    }
  }
  for (const file of request.mentions.filter((each) => /\.(vue|svelte|astro|mdx)$/.test(each))) {
    const path = inquiry.tree.absolute(file);
    const { text } = await inquiry.source(path);
    for (const { 1: names = "", 2: from = "", index } of text.matchAll(/\bimport\b([^"';]*)from\s*["'](.*?)["']/g)) {
      if (!wholeWord(request.name).test(names) || !(isOwn(from) || isExporter(from))) continue;
      const position = { line: text.slice(0, index).split("\n").length - 1, character: 0 };
      throw new Refusal({ path, position }, "it is imported by a file that the language server cannot read.", byText);
    }
  }
}

export async function planTypeScript(survey: Survey): Promise<Plan> {
  const { inquiry, declared, occurrences, request } = survey;
  const isMember = declared.role === "declaration" || declared.role === "key";
  if (isMember && implicitMembers.includes(request.name))
    throw new Refusal(declared, `JavaScript calls ${request.name} by that name.`, "It has to stay.");
  if (isMember && implicitMembers.includes(request.newName))
    throw new Refusal(declared, "JavaScript gives that name a meaning of its own.", chooseAnother, true);

  const plan = new Plan();
  plan.seeds.push(declared);
  plan.keepsExports = request.keepExports && !request.isMember;
  const reachedBy = async (): Promise<Set<string>> => {
    const { origins, reexporters } = await draftRename(inquiry, { ...declared, ...request }, request.newName, plan);
    for (const path of reexporters) plan.reexporters.add(path);
    inquiry.server.documents.restore();
    return origins;
  };
  if (isMember) await seedFamily(survey, plan);
  await planWildcards(survey, plan, declared, survey.wildcards);
  let reached = await reachedBy();
  const isLeft = (each: Occurrence): boolean => !reached.has(each.key) && !isBuilt(survey, each.path);
  if (!isMember && occurrences.some(isLeft)) {
    const seeds = plan.seeds.length;
    await seedBuilds(survey, plan);
    if (plan.seeds.length > seeds) reached = await reachedBy();
  }

  const left = occurrences.filter(isLeft);
  await tie(inquiry, left);
  const spied = left.filter((each) => each.role === "reflection" && refersTo(each, reached));
  for (const each of spied) plan.rename(each);
  const others = left.filter((each) => !spied.includes(each));
  if (isMember) await planUntyped(survey, plan, others);
  else if (!request.isMember) await planModules(survey, plan, others);

  // A class can fit an interface that it does not name, in a file that has neither's member.
  const owner = isMember ? declared.owner?.single.NAME : undefined;
  const users = owner ? await inquiry.references(declared.syntax.at(owner.start), false) : [];
  for (const { path } of users) if (inquiry.tree.owns(path)) plan.dependents.add(path);
  return plan;
}
