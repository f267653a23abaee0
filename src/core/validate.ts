import * as z from "zod/mini";
import { invalid } from "./errors.js";
import { nearest } from "./suggest.js";
import { clip } from "./text.js";

function describe(value: unknown): string {
  if (value instanceof Promise) return "a Promise";
  if (Array.isArray(value)) return "an array";
  if (typeof value === "string") return JSON.stringify(clip(value, 40));
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

const kinds: Record<string, string> = {
  int: "a whole number",
  array: "an array",
  object: "an object",
  record: "an object",
};

function expectation(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return kinds[issue.expected] ?? `a ${issue.expected}`;
    case "too_small":
      if (issue.origin === "string" || issue.origin === "array") return `a non-empty ${issue.origin}`;
      return `${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      return `at most ${issue.maximum}${issue.origin === "string" ? " characters" : ""}`;
    case "invalid_value":
      return issue.values.map((value) => JSON.stringify(value)).join(" or ");
    default:
      // Unions, formats and refinements are given their own words where they are defined.
      return issue.message;
  }
}

function keysAt(schema: z.core.$ZodType, path: PropertyKey[]): string[] {
  const def = schema._zod.def as {
    innerType?: z.core.$ZodType;
    valueType?: z.core.$ZodType;
    shape?: Record<PropertyKey, z.core.$ZodType>;
  };
  if (def.innerType) return keysAt(def.innerType, path);
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(def.shape ?? {});
  const next = def.shape?.[key] ?? def.valueType;
  return next ? keysAt(next, rest) : [];
}

/** Where the value has the form of just one of a union's choices, the mistake is further in. */
function innermost(issue: z.core.$ZodIssue): z.core.$ZodIssue {
  if (issue.code !== "invalid_union") return issue;
  const [inner, another] = issue.errors.flatMap(([first]) => (first?.path.length ? [first] : []));
  return inner && !another ? innermost({ ...inner, path: [...issue.path, ...inner.path] }) : issue;
}

/** `value` as `schema` parses it, or an INVALID_ARGUMENT that names the part of `name` that is wrong. */
export function check<T>(schema: z.ZodMiniType<T>, value: unknown, name: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { issues } = parsed.error;
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? innermost(issues[0] as z.core.$ZodIssue);
  // Options are named as the script wrote them, without the argument that holds them.
  const whole = [name, ...issue.path];
  const path = whole.filter(
    (part, index) => part !== "options" || (index === whole.length - 1 && issue.code !== "unrecognized_keys"),
  );
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0] ?? "";
    const known = keysAt(schema, issue.path);
    const near = nearest(key, known);
    const all = known.length ? `The options are ${known.join(", ")}.` : undefined;
    throw invalid(
      `unknown option "${[...path.slice(name === "options" ? 0 : 1), key].join(".")}".`,
      near ? `Did you mean ${near}? ${all}` : all,
    );
  }
  const actual = issue.path.reduce((inner, key) => (inner as Record<PropertyKey, unknown>)?.[key], value);
  const subject = path.join(".");
  const hint = actual instanceof Promise ? "An await is missing before that argument." : undefined;
  throw invalid(`${subject} must be ${expectation(issue)}, not ${describe(actual)}.`, hint);
}

/** An optional bag of optional settings, with no others allowed. */
export const optionsOf = <Shape extends Record<string, z.ZodMiniType>>(shape: Shape) =>
  z.optional(z.partial(z.strictObject(shape)));

export const text = z.string();
export const flag = z.boolean();
export const word = z.string().check(z.minLength(1), z.regex(/^[^\0]*$/, "free of NUL characters"));
export const words = z.union([word, z.array(word)], "a non-empty string or an array of them");
export const positive = z.int().check(z.minimum(1));
export const natural = z.int().check(z.minimum(0));
export const milliseconds = z.number().check(z.positive());
export const cap = z.union([natural, z.literal(Infinity)], "a whole number or Infinity");
export const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array, "a Uint8Array");
export const textOrBytes = z.union([text, bytes], "a string or a Uint8Array");
export const textOrRegExp = z.union(
  [text.check(z.minLength(1)), z.instanceof(RegExp)],
  "a non-empty string or a RegExp",
);
export const callback = z.custom<(...args: never[]) => unknown>((value) => typeof value === "function", "a function");
export const environment = z.record(z.string().check(z.regex(/^[^=\0]+$/)), z.string());
/** Git would take a leading dash as an option. */
export const revision = word.check(z.regex(/^[^-]/, "a revision or a path, with no leading dash"));

export const abortSignal = z.custom<AbortSignal>(
  (value) => typeof (value as AbortSignal)?.addEventListener === "function",
  "an AbortSignal",
);
export const noInput = z.strictObject({});

export function refuseArguments(given: unknown[], hint?: string): void {
  if (given.some((value) => value !== undefined)) throw invalid("it takes no argument.", hint);
}
export const textOrFunction = z.union([text, callback], "a string or a function");
