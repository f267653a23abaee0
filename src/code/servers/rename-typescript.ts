// Plans a rename in JavaScript and TypeScript. The server does most of it; this adds what the server cannot see.
import { literalSource, wholeWord } from "../../core/text.js";
import { keyOf } from "./inquiry.js";
import { copiesOf, isBuilt, isBundle, isDeclaration, manifestOf, sourcesOf, typesOf } from "./rename-builds.js";
import { draftRename, renameAt, unusedName } from "./rename-draft.js";
import { planKeys } from "./rename-keys.js";
import { isAccess, isUntied, type Occurrence, occurrencesIn, refersTo, textBefore, tie } from "./rename-occurrences.js";
import { byText, chooseAnother, lineAfter, moduleNameOf, Plan, Refusal, type Survey } from "./rename-plan.js";
import { exportedValue, isCommonExport, type Pair, pairsOf, refuseUnpaired } from "./rename-typings.js";
import { doubtAbout, renameUntyped } from "./rename-untyped.js";

/** The language calls these by their names. */
const implicitMembers = ["constructor", "toString", "toJSON", "valueOf", "then"];

const unquoted = (text: string): string => text.slice(1, -1);

/**
 * Seeds a member's family. A rename from one declaration misses the second interface of a class that implements two,
 * and stops at a build, on either side of it. So each declaration that is reached is asked in turn.
 */
async function seedFamily(survey: Survey, plan: Plan, first: Occurrence): Promise<void> {
  const { inquiry, syntaxes, request } = survey;
  const family = new Map([[first.key, first]]);
  const reached = new Set<string>();
  for (const member of family.values()) {
    const size = reached.size;
    const edits = await renameAt(inquiry, member, request.newName);
    for (const [path, list] of edits) for (const { range } of list) reached.add(keyOf({ path, position: range.start }));
    if (reached.size === size && member !== first) continue;
    if (member !== first) plan.seeds.push(member);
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
      // A bare import keeps the module in its project.
      const written = syntax.slice(statement);
      const shownAs = written.replace(/^export([^"']*)/, (_, rest) => `import${rest.replace(/\S/g, " ")}`);
      if (plan.keepsExports) plan.hidden.push({ path: syntax.path, statement: written, shownAs });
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

/**
 * The next place that has to change with those that are reached, though the server does not lead there: the other side
 * of the typings, or the key of `exports.name = name`.
 */
async function nextSeed(
  survey: Survey,
  plan: Plan,
  pairs: Pair[],
  reached: Set<string>,
): Promise<Occurrence | undefined> {
  const { inquiry, occurrences, declared, request } = survey;
  const isReached = (each: Occurrence | undefined): boolean => each !== undefined && reached.has(each.key);
  const isOpen = (each: Occurrence): boolean => !isReached(each) && !plan.seeds.includes(each);
  /** A use on an untyped value, which may be the module. */
  async function untypedUse(): Promise<Occurrence | undefined> {
    const uses = occurrences.filter((each) => isAccess(each) && !isReached(each) && !exportedValue(survey, each));
    await tie(inquiry, uses);
    return uses.find(isUntied);
  }

  const key = occurrences.find(
    (each) => isOpen(each) && !plan.keptExports.includes(each) && isReached(exportedValue(survey, each)),
  );
  if (key && !request.isMember) {
    const isReexport = !plan.seeds.some(({ path }) => path === key.path);
    const isKept = (isReexport && plan.keepsExports) || (await untypedUse()) !== undefined;
    if (isKept) plan.keptExports.push(key);
    if (isReexport && (plan.keepsExports || !isKept)) plan.reexporters.add(key.path);
    return key;
  }
  for (const { typed, sources } of pairs) {
    const isKept = plan.keepsExports && plan.reexporters.size > 0 && isBundle(typed, declared);
    if (isOpen(typed) && sources.some(isReached) && !isKept) return typed;
    const source = sources.find(isOpen);
    if (!source || !isReached(typed)) continue;
    if (typed.role === "declaration") return source;
    const use = await untypedUse();
    if (use) throw doubtAbout(use, request.name, "it may be the module");
    // An entry point mostly passes on what another file declares, and the rename is to start there.
    const origins = (await inquiry.definitions(exportedValue(survey, source) ?? source)).map(({ path }) => path);
    const isOrigin = (each: Occurrence): boolean =>
      origins.includes(each.path) && each.role === "name" && isDeclaration(each) && isOpen(each);
    const [origin, ...more] = occurrences.filter(isOrigin);
    return origin && more.length === 0 ? origin : source;
  }
  return undefined;
}

/** A server renames the importers of `exports.name = name` along with the value, though it leaves the key. */
function hideExport({ request: { name } }: Survey, plan: Plan, { path, syntax, offset }: Occurrence): void {
  const head =
    syntax.text.slice(syntax.text.lastIndexOf("\n", offset) + 1, offset).match(/(exports\.|[{,]?\s*)$/)?.[0] ?? "";
  const [tail = ""] = /^\s*[=:]/.exec(syntax.text.slice(offset + name.length)) ?? [];
  plan.hidden.push({ path, statement: head + name + tail, shownAs: head + "$".repeat(name.length) + tail });
}

/** From the key of `exports.name = name`, a server finds no importers. So it is asked while the key has a plain value. */
async function renameExport(
  { inquiry, request }: Survey,
  plan: Plan,
  key: Occurrence,
  value: Occurrence,
): Promise<void> {
  const { name } = request;
  const { text } = key.syntax;
  const [start, end] = [key.offset + name.length, value.offset + name.length];
  const plain = text
    .slice(start, end)
    .replace(/[^\s=:]/g, " ")
    .replace(/ $/, "0");
  inquiry.server.documents.pretend(key.path, text.slice(0, start) + plain + text.slice(end));
  const edits = await renameAt(inquiry, key, unusedName(name));
  inquiry.server.documents.restore();
  plan.rename(key);
  for (const [path, list] of edits)
    for (const { range, newText } of list)
      plan.rename({ path, position: range.start }, (newName) => newText.replace(unusedName(name), () => newName));
}

/** Where the path starts of the module from which it is imported, or taken as in `const { name } = require("…")`. */
function modulePathAt(each: Occurrence): number | undefined {
  if (["import", "aliased"].includes(each.role)) return each.of && each.of.start + 1;
  if (!isAccess(each) || each.of) return undefined;
  const required = /^[^{}]*\}\s*=\s*require\(\s*["'](?=[^"']*["']\s*\)(?!\s*[.(]))/;
  const [head] = required.exec(each.syntax.text.slice(each.offset)) ?? [];
  return head ? each.offset + head.length : undefined;
}

/** Follows a renamed CommonJS export to the importers that the server passes over. Says whether it found any. */
async function renameImporters(survey: Survey, plan: Plan, reached: Set<string>): Promise<boolean> {
  const { inquiry, occurrences, request } = survey;
  const { name } = request;
  const exported = occurrences.filter((each) => reached.has(each.key) && isCommonExport(each, name));
  if (exported.length === 0) return false;
  const planned = plan.edits.length;
  for (const each of occurrences.filter(({ key }) => !reached.has(key))) {
    const { syntax, role } = each;
    const from = modulePathAt(each);
    if (from === undefined) continue;
    const modules = (await inquiry.definitions(syntax.at(from))).map(({ path }) => path);
    const there = occurrences.filter((one) => modules.includes(one.path) && one.role !== "prose");
    await tie(inquiry, [each]);
    // A module that does not spell the name passes on all of another's.
    const isRenamed =
      there.length === 0
        ? refersTo(each, reached) && plan.keptExports.length === 0
        : there.some((one) => exported.includes(one));
    if (!isRenamed) continue;
    // The draft takes the alias further.
    if (role === "shorthand") plan.rename(each, (newName) => `${newName}: ${name}`);
    else plan.rename(each, (newName) => (role === "import" ? `${newName} as ${name}` : newName));
  }
  return plan.edits.length > planned;
}

async function planUntyped(survey: Survey, plan: Plan, left: Occurrence[], family: Set<string>): Promise<void> {
  const { declared, request } = survey;
  const { name } = request;
  const isMethod = /^\??\s*[(<]/.test(declared.syntax.text.slice(declared.offset + name.length));
  const isAccessor = /\b[gs]et\s+$/.test(textBefore(declared));
  const keys = await planKeys(survey, plan, left, family, isMethod && !isAccessor);
  const others = left.filter((each) => !keys.includes(each));
  const isCast = ({ syntax, of }: Occurrence): boolean => /\bas any\)?$|^\(<any>/.test(syntax.slice(of));
  let uses = others.filter((each) => isAccess(each) && isUntied(each));
  // In TypeScript, `any` is mostly data from outside, and `data.trim()` is then the string's.
  if (name in String.prototype || name in Array.prototype)
    uses = uses.filter((each) => isCast(each) || !/\.[cm]?tsx?$/.test(each.path));
  const isUncalled = ({ role, syntax, offset }: Occurrence): boolean =>
    role === "member" &&
    !/^["']?\]?\s*(\?\.)?([(<]|\.(call|apply|bind)\b)/.test(syntax.text.slice(offset + name.length));
  // Where a field has the method's name, a use that is not a call is the field's.
  const hasField = others.some((each) => isUncalled(each) && !isUntied(each));
  if (isMethod && hasField && !isAccessor) uses = uses.filter((each) => !isUncalled(each));
  const read = isMethod || name.startsWith("_") ? undefined : uses.find((each) => !isCast(each));
  if (read) throw doubtAbout(read, name, "it may be data from outside");
  await renameUntyped(survey, plan, uses, others);
}

/** Follows the name into the factories of mocks, and refuses where an import of it cannot be followed. */
async function planModules(survey: Survey, plan: Plan, others: Occurrence[]): Promise<void> {
  const { inquiry, declared, request } = survey;
  const exporters = [declared.path, ...(plan.keepsExports ? [] : plan.reexporters)];
  const { name: own } = await manifestOf(inquiry.tree, declared.path);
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
  if (isMember) await seedFamily(survey, plan, declared);
  await planWildcards(survey, plan, declared, survey.wildcards);
  let reached = await reachedBy();
  const isLeft = (each: Occurrence): boolean => !reached.has(each.key) && !isBuilt(survey, each.path);
  if (!isMember && occurrences.some(isLeft)) {
    const seeds = plan.seeds.length;
    await seedBuilds(survey, plan);
    if (plan.seeds.length > seeds) reached = await reachedBy();
  }
  const pairs = await pairsOf(survey);
  for (;;) {
    while (!request.isMember && (await renameImporters(survey, plan, reached))) reached = await reachedBy();
    const seed = await nextSeed(survey, plan, pairs, reached);
    if (!seed) break;
    const value = exportedValue(survey, seed);
    if (plan.keptExports.includes(seed)) hideExport(survey, plan, seed);
    else if (value && !isDeclaration(value)) await renameExport(survey, plan, seed, value);
    else plan.seeds.push(seed);
    if (isMember) await seedFamily(survey, plan, seed);
    else if (seed.role === "name") await planWildcards(survey, plan, seed, survey.wildcards);
    reached = await reachedBy();
  }
  refuseUnpaired(survey, pairs, reached);

  const left = occurrences.filter(isLeft);
  await tie(inquiry, left);
  const spied = left.filter((each) => each.role === "reflection" && refersTo(each, reached));
  for (const each of spied) plan.rename(each);
  const others = left.filter((each) => !spied.includes(each));
  if (isMember) await planUntyped(survey, plan, others, reached);
  else if (!request.isMember) await planModules(survey, plan, others);

  // A class can fit an interface that it does not name, in a file that has neither's member.
  const owner = isMember ? declared.owner?.single.NAME : undefined;
  const users = owner ? await inquiry.references(declared.syntax.at(owner.start), false) : [];
  for (const { path } of users) if (inquiry.tree.owns(path)) plan.dependents.add(path);
  return plan;
}
