// Plans a rename in Python. Pyright's own leaves out overrides, strings and the branches that it takes for dead.

import { basename, dirname, join } from "node:path";
import { wholeWord } from "../../core/text.js";
import type { Found } from "../scan-output.js";
import type { Span } from "../source.js";
import { keyOf } from "./inquiry.js";
import { isAccess, isUntied, type Occurrence, refersTo, stringAround, textBefore } from "./rename-occurrences.js";
import { byText, chooseAnother, lineAfter, moduleNameOf, Plan, Refusal, type Survey } from "./rename-plan.js";
import { planPythonMember } from "./rename-python-member.js";
import { isListedIn, refuseComputedNames, renamePaths, twinsOf } from "./rename-python-strings.js";
import type { Syntax } from "./rename-syntax.js";

/** A `from module import *`. */
interface Wildcard {
  syntax: Syntax;
  statement: Found;
  module: string | undefined;
}

const isBare = ({ role }: Occurrence): boolean => ["name", "declaration", "import"].includes(role);
const isPackage = (path: string): boolean => basename(path).startsWith("__init__.");

/** A module says `range = range` only to bind one of Python's own names, so the second is not the module's. */
function isBuiltIn(each: Occurrence, name: string): boolean {
  const line = each.syntax.document.getText({
    start: { line: each.position.line, character: 0 },
    end: { line: each.position.line + 1, character: 0 },
  });
  const isImported = each.syntax.all("from").some((statement) => wholeWord(name).test(each.syntax.slice(statement)));
  const isSelfAssigned = line.replace(/#.*|\s/g, "") === `${name}=${name}`;
  return each.role === "name" && each.scope === "module" && isSelfAssigned && !isImported;
}

/** The file of the module that is named there, if the server knows one. */
async function moduleAt({ inquiry }: Survey, syntax: Syntax, span: Span | undefined): Promise<string | undefined> {
  const text = syntax.slice(span);
  if (/^\.+$/.test(text)) return join(dirname(syntax.path), "../".repeat(text.length - 1), "__init__.py");
  if (!span || !/\w$/.test(text)) return undefined;
  return (await inquiry.definitions(syntax.at(span.end - 1))).find(({ isModule }) => isModule)?.path;
}

/** A variable, function or class that is not a member, with every module that it reaches. */
class Binding {
  /** Its occurrences, by key. */
  readonly found = new Map<string, Occurrence>();
  /** The modules that have it at their top level. */
  readonly holders = new Set<string>();
  /** The wildcards that bring it in. */
  readonly wildcards = new Set<Wildcard>();
  /** The module that an import or an attribute takes the name from. */
  readonly #modules = new Map<Occurrence, string | undefined>();
  /** By file, the definitions of its bare names there. A library's is among them after `try: from library import name`. */
  readonly #definitions = new Map<string, Set<string>>();

  constructor(private readonly survey: Survey) {}

  holderNamed(name: string): string | undefined {
    return [...this.holders].find((path) => moduleNameOf(path) === name);
  }

  /** Where the server knows no module, as after a change of `sys.path`, it goes by the module's name. */
  sourceOf(each: Occurrence): string | undefined {
    const known = this.#modules.get(each);
    if (known || !each.of || (isAccess(each) && !isUntied(each))) return known;
    const written = each.syntax.slice(each.of);
    const loader = new RegExp(`\\b${/^\w+$/.exec(written)?.[0] ?? "(?!)"} = [\\w.]*import\\w*\\(["']([\\w.]+)["']`);
    return this.holderNamed((loader.exec(each.syntax.text)?.[1] ?? written).replace(/.*\./s, ""));
  }

  #add(each: Occurrence): void {
    this.found.set(each.key, each);
    if (!isBare(each)) return;
    const known = this.#definitions.get(each.path) ?? [];
    this.#definitions.set(each.path, new Set([...known, ...each.definitions.map(keyOf)]));
    if (each.scope === "module") for (const path of twinsOf(each.path)) this.holders.add(path);
  }

  #includes(each: Occurrence): boolean {
    const { path, role, scope } = each;
    if (role === "module" || isBuiltIn(each, this.survey.request.name)) return false;
    if (role === "keyword") return refersTo(each, this.found);
    if (refersTo(each, this.found) || this.holders.has(this.sourceOf(each) ?? "")) return true;
    if (role === "string") {
      // As in `T = TypeVar("T")`.
      const { name } = this.survey.request;
      const ownName = new RegExp(
        `\\b${name} = [\\w.]*(TypeVar\\w*|ParamSpec|NewType|[nN]amed[tT]uple|TypedDict|Enum)\\(\\s*["']$`,
      );
      const isOwnName = stringAround(each) === name && ownName.test(textBefore(each));
      return this.holders.has(path) && (isOwnName || isListedIn(each, ["__all__"]));
    }
    if (!isBare(each)) return false;
    const isInReach = scope === "module" || (isUntied(each) && !(scope === "class" && role === "declaration"));
    return (isInReach && this.holders.has(path)) || refersTo(each, this.#definitions.get(path) ?? new Set());
  }

  async #wildcards(): Promise<Wildcard[]> {
    const wildcards: Wildcard[] = [];
    for (const syntax of await this.survey.syntaxes.of(this.survey.wildcards)) {
      for (const statement of syntax.all("from").filter((each) => syntax.slice(each).endsWith("*")))
        wildcards.push({ syntax, statement, module: await moduleAt(this.survey, syntax, statement.single.OF) });
    }
    return wildcards;
  }

  async gather(): Promise<void> {
    const { inquiry, declared, occurrences, request } = this.survey;
    for (const each of occurrences)
      if (each.role !== "keyword") this.#modules.set(each, await moduleAt(this.survey, each.syntax, each.of));
    const unasked = new Set(await this.#wildcards());
    this.#add(declared);
    for (let size = 0; size < this.found.size + this.holders.size; ) {
      size = this.found.size + this.holders.size;
      for (const each of occurrences) if (!this.found.has(each.key) && this.#includes(each)) this.#add(each);
      for (const wildcard of [...unasked].filter(({ module = "" }) => this.holders.has(module))) {
        unasked.delete(wildcard);
        // `__all__` or an underscore may keep the name back.
        const [definitions = []] = await inquiry.probe(wildcard.syntax.path, [request.name]);
        if (!definitions.some((each) => this.found.has(keyOf(each)))) continue;
        this.wildcards.add(wildcard);
        this.holders.add(wildcard.syntax.path);
      }
    }
  }
}

/** The modules that pass the name on: a package's `__init__.py`, or one that lists it in `__all__` or imports it as itself. */
function reexportersOf({ declared, request: { name } }: Survey, { found, holders, wildcards }: Binding): string[] {
  const isExport = (each: Occurrence): boolean =>
    isListedIn(each, ["__all__"]) ||
    (each.role === "name" && textBefore(each).endsWith(`${name} as `)) ||
    (isBare(each) && isPackage(each.path));
  const named = [...found.values()].filter(isExport).map(({ path }) => path);
  const unnamed = Array.from(wildcards, ({ syntax }) => syntax.path).filter(isPackage);
  return [...named, ...unnamed].filter((path) => holders.has(path) && !twinsOf(declared.path).includes(path));
}

/** The modules in which the old name stays: the re-exporters, and those that import it from one. */
function keepersOf({ declared }: Survey, binding: Binding, reexporters: Set<string>): Set<string> {
  const keepers = new Set(reexporters);
  for (const keeper of keepers) {
    for (const each of binding.found.values())
      if (each.role === "import" && binding.sourceOf(each) === keeper) keepers.add(each.path);
    for (const { syntax, module } of binding.wildcards) if (module === keeper) keepers.add(syntax.path);
    keepers.delete(declared.path);
  }
  return keepers;
}

async function planBinding(survey: Survey): Promise<Plan> {
  const { inquiry, declared, occurrences, request } = survey;
  const { name } = request;
  const binding = new Binding(survey);
  await binding.gather();
  const plan = new Plan();
  for (const path of reexportersOf(survey, binding)) plan.reexporters.add(path);
  const keepers = request.keepExports ? keepersOf(survey, binding, plan.reexporters) : new Set<string>();
  const hasNewName = (module = ""): boolean => binding.holders.has(module) && !keepers.has(module);

  for (const each of binding.found.values()) {
    const source = binding.sourceOf(each);
    if (each.role === "import") {
      // The module that it comes from and the one that it goes to may each keep the old name.
      plan.rename(each, (newName) => {
        const taken = hasNewName(source) ? newName : name;
        const bound = keepers.has(each.path) ? name : newName;
        return taken === bound ? taken : `${taken} as ${bound}`;
      });
    } else if (each.role === "aliased") {
      if (hasNewName(source)) plan.rename(each);
    } else if (!keepers.has(isAccess(each) ? (source ?? "") : each.path)) {
      plan.rename(each);
    }
  }
  for (const { syntax, statement, module } of binding.wildcards) {
    if (!keepers.has(syntax.path) || !hasNewName(module)) continue;
    const from = syntax.slice(statement.single.OF);
    plan.edits.push(lineAfter(syntax, statement, (newName) => `from ${from} import ${newName} as ${name}`));
  }

  const others = occurrences.filter(({ key }) => !binding.found.has(key));
  await renamePaths(survey, plan, others, (_, dotted) => {
    const folder = `/${dotted.replace(/^.*\}/, "").replaceAll(".", "/")}`.replace("//", "/");
    const isMeant = (path: string): boolean =>
      path
        .replaceAll("\\", "/")
        .replace(/(\/__init__)?\.py$/, "")
        .endsWith(folder);
    // After `from .total import total`, "shop.total.helper" is still in the module.
    const hasModule = (path: string): boolean => isPackage(path) && inquiry.tree.has(join(dirname(path), `${name}.py`));
    return [...binding.holders].some((path) => isMeant(path) && hasNewName(path) && !hasModule(path));
  });
  const spelled = others.filter((each) => each.role === "string" && stringAround(each) === name);
  const isNear = ({ path }: Occurrence): boolean => hasNewName(path) || isPackage(path);
  if (declared.scope === "module") refuseComputedNames(survey, spelled.filter(isNear), new Set());
  return plan;
}

/** Pytest passes a fixture to each parameter that has its name. */
function refuseFixture({ declared, occurrences }: Survey): void {
  const isFixture = /@(\w+\.)?fixture\b(?![^@]*\bname=)[^@]*def $/.test(textBefore(declared).replace(/.*\n\s*\n/s, ""));
  const parameter = occurrences.find(
    (each) => each.role === "name" && each.scope === "function" && refersTo(each, new Set([each.key])),
  );
  if (isFixture && parameter) throw new Refusal(parameter, "pytest passes this fixture by its name.", byText);
}

export function planPython(survey: Survey): Promise<Plan> {
  const { declared, request } = survey;
  const isMember = declared.scope === "class";
  const isSpecial = (name: string): boolean => /^__\w+__$/.test(name);
  if (isSpecial(request.name))
    throw new Refusal(declared, `Python and its tools look for ${request.name} by that name.`, "It has to stay.");
  if (isMember && isSpecial(request.newName))
    throw new Refusal(declared, "Python gives such a name a meaning of its own.", chooseAnother, true);
  refuseFixture(survey);
  return isMember && declared.owner ? planPythonMember(survey, declared.owner) : planBinding(survey);
}
