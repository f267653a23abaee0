// A file of its own, so that zod's converter is loaded only by help().
import { type core, toJSONSchema } from "zod/mini";

/** JSON Schema has no dates, which a script can pass all the same. */
export function jsonSchemaOf(schema: core.$ZodType): unknown {
  return toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const { type } = zodSchema._zod.def;
      if (type === "date" || type === "bigint") Object.assign(jsonSchema, { type });
    },
  });
}
