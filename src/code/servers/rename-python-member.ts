// Plans the rename of a member of a Python class, with every class that shares it.
import { keyOf } from "./inquiry.js";
import { isAccess, isUntied, type Occurrence, refersTo, stringAround } from "./rename-occurrences.js";
import { byText, chooseAnother, Plan, Refusal, type Survey } from "./rename-plan.js";
import { Hierarchy, isOwnMember, membersNamed, type PythonClass } from "./rename-python-classes.js";
import { isListedIn, refuseComputedNames, renamePaths, twinsOf } from "./rename-python-strings.js";
import { renameUntyped } from "./rename-untyped.js";

class Family {
  readonly hierarchy: Hierarchy;
  /** The classes that have the member. */
  readonly classes = new Set<PythonClass>();
  /** Those, and the classes that share an instance with one. */
  readonly relatives = new Set<PythonClass>();
  /** The class of each occurrence that is a member of its own class. */
  readonly #owners = new Map<string, PythonClass>();

  constructor(private readonly survey: Survey) {
    this.hierarchy = new Hierarchy(survey);
    for (const each of survey.occurrences)
      if (each.owner && isOwnMember(each)) this.#owners.set(each.key, this.hierarchy.classOf(each.syntax, each.owner));
  }

  /** Whether the occurrence with this key is a member of one of the classes. */
  has(key: string): boolean {
    return this.classes.has(this.#owners.get(key) as PythonClass);
  }

  includes(each: Occurrence): boolean {
    if (this.has(each.key) || refersTo(each, this)) return true;
    const owner = each.owner && this.hierarchy.classOf(each.syntax, each.owner);
    return owner !== undefined && this.classes.has(owner) && isListedIn(each, ["__slots__", "__match_args__"]);
  }

  get #strangers(): PythonClass[] {
    return [...new Set(this.#owners.values())].filter((each) => !this.classes.has(each));
  }

  async add(first: PythonClass): Promise<void> {
    if (this.classes.has(first)) return;
    const { hierarchy } = this;
    this.classes.add(first);
    for (const each of await hierarchy.relativesOf(first)) this.relatives.add(each);
    for (const other of this.#strangers) {
      const isStub = other.name === first.name && other.path !== first.path && twinsOf(first.path).includes(other.path);
      const isRelated = isStub || this.relatives.has(other);
      if (isRelated || (await hierarchy.fits(other, first)) || (await hierarchy.fits(first, other)))
        await this.add(other);
    }
    // A use on a union reaches a member of each class in it.
    for (const use of this.survey.occurrences.filter((each) => refersTo(each, this))) {
      const owners = use.definitions.flatMap((each) => this.#owners.get(keyOf(each)) ?? []);
      for (const owner of owners) await this.add(owner);
    }
  }

  /** Adds the classes that have the member and a base in common, though the base itself lacks it. */
  async addSiblings(): Promise<void> {
    for (const other of this.#strangers) {
      const ancestors = await this.hierarchy.ancestorsOf(other);
      if ([...ancestors].some((each) => this.relatives.has(each))) await this.add(other);
    }
  }
}

/** A base from a library may have the old name, which the member overrides, or the new one, which it would. */
async function refuseInherited({ inquiry, request: { name, newName } }: Survey, family: Family): Promise<void> {
  for (const relative of family.relatives) {
    const [taken] = membersNamed(relative, newName);
    if (taken) throw new Refusal(taken, `${relative.name} has a member of that name.`, chooseAnother, true);
    for (const base of (await family.hierarchy.basesOf(relative)).foreign) {
      const [old = [], wanted = [], known = []] = await inquiry.probe(relative.path, [
        `${base}.${name}`,
        `${base}.${newName}`,
        base,
      ]);
      const inherits = `${relative.name} inherits from ${base}, which`;
      if (old.some(({ path }) => !inquiry.tree.owns(path)))
        throw new Refusal(relative, `${inherits} is a library's and has ${name} too.`, "That name is the library's.");
      if (wanted.length > 0) throw new Refusal(relative, `${inherits} has a member of that name.`, chooseAnother, true);
      const overrides = new RegExp(`super\\(.*\\)\\.${name}\\b|@(\\w+\\.)?override\\s+(async )?def ${name}\\b`);
      if (known.length === 0 && overrides.test(relative.syntax.slice(relative.node)))
        throw new Refusal(relative, `${inherits} is not installed, and ${name} overrides a member of it.`, byText);
    }
  }
}

export async function planPythonMember(survey: Survey, owner: PythonClass["node"]): Promise<Plan> {
  const { inquiry, declared, occurrences, request } = survey;
  const family = new Family(survey);
  await family.add(family.hierarchy.classOf(declared.syntax, owner));
  const isRelative = (name: string): boolean => [...family.relatives].some((each) => each.name === name);

  const isUntypedUse = (each: Occurrence): boolean => {
    if (!isUntied(each) || family.includes(each)) return false;
    if (isAccess(each)) return !isOwnMember(each);
    // These set a field by a keyword that no signature lists.
    const callee = each.syntax.slice(each.of);
    return each.role === "keyword" && /^(\w+\.)?(replace|evolve)$|\._replace$/.test(callee);
  };
  if (occurrences.some(isUntypedUse)) await family.addSiblings();
  await refuseInherited(survey, family);

  const plan = new Plan();
  for (const path of family.hierarchy.users) plan.dependents.add(path);
  const others: Occurrence[] = [];
  for (const each of occurrences) {
    if (!family.includes(each)) {
      others.push(each);
      continue;
    }
    if (each.definitions.some(({ path }) => !inquiry.tree.owns(path)))
      throw new Refusal(each, `this ${request.name} may also be a library's, which keeps its name.`, byText);
    plan.rename(each);
  }
  const passed = others.find(
    (each) => each.role === "keyword" && isUntied(each) && isRelative(each.syntax.slice(each.of).replace(/.*\./s, "")),
  );
  if (passed) throw new Refusal(passed, `${request.name} is passed to a class that takes any keyword.`, byText);
  await renameUntyped(survey, plan, others.filter(isUntypedUse), others);
  await renamePaths(survey, plan, others, isRelative);
  const spelled = others.filter((each) => each.role === "string" && stringAround(each) === request.name);
  refuseComputedNames(survey, spelled, new Set(Array.from(family.relatives, ({ syntax }) => syntax)));
  return plan;
}
