// Uses of a member that no server can tie to a declaration. Each is renamed with it, or the rename is refused.
import { EventEmitter } from "node:events";
import { Duplex } from "node:stream";
import { oneLine } from "../../core/text.js";
import { python, servedLanguageOf } from "./languages.js";
import { isAccess, isUntied, type Occurrence, textBefore } from "./rename-occurrences.js";
import { byText, type Plan, Refusal, type Survey } from "./rename-plan.js";

/** The types that an untyped value most often has, if it is not the project's. */
const pythonTypes = {
  builtins: "str bytes list dict set int float OSError type property",
  io: "TextIOWrapper BytesIO",
  re: "Pattern Match",
  pathlib: "Path",
  datetime: "datetime timedelta",
  decimal: "Decimal",
  collections: "deque OrderedDict",
  logging: "Logger LogRecord",
  socket: "socket",
  subprocess: "Popen",
  threading: "Thread Condition Event",
  argparse: "ArgumentParser",
  asyncio: "Task Queue",
  sqlite3: "Connection Cursor",
  types: "GeneratorType",
};
const scriptTypes = [
  ...[String, Number, Array, Map, Set, Promise, RegExp, Date, Function, Error],
  ...[URL, Buffer, EventEmitter, EventTarget, Duplex],
];

async function isStandardMember({ inquiry, declared, request: { name } }: Survey): Promise<boolean> {
  if (servedLanguageOf(declared.path) !== python)
    return name in console || scriptTypes.some(({ prototype }) => name in prototype);
  const lines = Object.entries(pythonTypes).flatMap(([module, types]) =>
    types.split(" ").map((type) => `import ${module}; ${module}.${type}.${name}`),
  );
  return (await inquiry.probe(declared.path, lines)).flat().length > 0;
}

/** Whether it shows that something else has a member of this name. An option such as `--name` becomes one. */
function isNamesake(occurrence: Occurrence): boolean {
  const { role, scope, path } = occurrence;
  if (role === "declaration") return scope === "class" || servedLanguageOf(path) !== python;
  if (role === "string") return /["']--$/.test(textBefore(occurrence));
  if (role === "keyword") return isUntied(occurrence);
  return role === "key" || (isAccess(occurrence) && !isUntied(occurrence));
}

export function doubtAbout(use: Occurrence, name: string, why: string): Refusal {
  const receiver = oneLine(use.syntax.slice(use.of), 40) || "the value";
  const reason = `the type of ${receiver} is not known, so its ${name} may or may not be this one: ${why}.`;
  return new Refusal(use, reason, `Give it a type and rename again. ${byText}`);
}

/** `others` are the occurrences that are not being renamed, and `uses` are among them. */
export async function renameUntyped(
  survey: Survey,
  plan: Plan,
  uses: Occurrence[],
  others: Occurrence[],
): Promise<void> {
  const { name } = survey.request;
  const [first] = uses;
  if (!first) return;
  if (others.some((each) => !uses.includes(each) && isNamesake(each)))
    throw doubtAbout(first, name, "something else has that name too");
  if (await isStandardMember(survey)) throw doubtAbout(first, name, "a standard type has that name too");
  for (const use of uses) {
    plan.rename(use, (newName) => (use.role === "shorthand" ? `${newName}: ${name}` : newName));
    plan.inferred.push(use);
  }
}
