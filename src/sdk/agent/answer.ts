// Checks an answer against its schema. This is the script's side, because a schema's patterns must not run in the host.

import { type Schema, Validator } from "@cfworker/json-schema";
import * as z from "zod/mini";
import { invalid } from "../../core/errors.js";
import { clip, some } from "../../core/text.js";
import { check, text } from "../../core/validate.js";

const typeName = z.enum(["object", "array", "string", "number", "integer", "boolean", "null"]);

/** The validator passes over what it does not know, so a schema that is misspelt would let any answer through. */
const schemaShape: z.ZodMiniType = z.lazy(() =>
  z.partial(
    z.looseObject({
      type: z.union([typeName, z.array(typeName)], `one of ${typeName.options.join(", ")}`),
      properties: z.record(z.string(), innerShape),
      items: innerShape,
      required: z.array(text),
      enum: z.array(z.unknown()),
    }),
  ),
);
/** `true`, `false` and a tuple's list are schemas too. */
const innerShape = z.pipe(
  z.transform((given) => (typeof given === "boolean" || Array.isArray(given) ? {} : given)),
  schemaShape,
);
const constraints = ["type", "properties", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];

function parsed(json: string): unknown[] {
  try {
    return [JSON.parse(json)];
  } catch {
    // Most of a model's text is not JSON.
    return [];
  }
}

/** What an answer may mean, the likeliest first: models put JSON in a fence, or after a sentence. */
function readingsOf(answer: unknown): unknown[] {
  if (typeof answer !== "string") return [answer];
  const whole = parsed(answer);
  if (whole.length > 0) return [...whole, answer.trim()];
  const lastFence = [...answer.matchAll(/^```\w*\s*\n(.*?)^```/gms)].at(-1)?.[1] ?? "";
  const bracketed = answer.slice(answer.search(/[[{]/), Math.max(answer.lastIndexOf("}"), answer.lastIndexOf("]")) + 1);
  return [...parsed(lastFence), ...parsed(bracketed), answer.trim()];
}

export type Judged = { value: unknown; problem?: undefined } | { problem: string };

export class AnswerCheck {
  readonly #validator: Validator;

  constructor(schema: object) {
    if (!constraints.some((keyword) => keyword in schema) || "safeParse" in schema) {
      const example = '{ type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] }';
      throw invalid("schema is not a JSON Schema.", `Write it as ${example}.`);
    }
    check(schemaShape, schema, "schema");
    // The validator marks the schema that it is given.
    this.#validator = new Validator(JSON.parse(JSON.stringify(schema)) as Schema, "2020-12", false);
  }

  judge(answer: unknown): Judged {
    if (answer === undefined) return { problem: "there is no answer." };
    const readings = readingsOf(answer);
    const outcomes = readings.map((value) => ({ value, ...this.#validator.validate(value) }));
    const fitting = outcomes.find(({ valid }) => valid);
    if (fitting) return { value: fitting.value };
    // Each error comes with one for every level above it, which says nothing more.
    const errors = outcomes[0]?.errors.filter(({ keyword }) => !/^(properties|items|\$ref)$/.test(keyword)) ?? [];
    const problems = errors.map(({ instanceLocation, error }) => `at ${instanceLocation}: ${error.replace(/\.$/, "")}`);
    return { problem: `${clip(some(problems), 1_000)}.` };
  }
}
