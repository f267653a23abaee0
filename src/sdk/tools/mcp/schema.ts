// Checks a tool's input against its JSON Schema, before anyone is asked to allow the call.

import type { JsonSchemaType, JsonSchemaValidator, Tool as McpTool } from "@modelcontextprotocol/client";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import { attempt } from "../../../core/trace.js";
import type { Tool } from "../source.js";

/** Each keeps schemas by their `$id`, so the two forms of one schema cannot share a compiler. */
const compilers = { lenient: new AjvJsonSchemaValidator(), asWritten: new AjvJsonSchemaValidator() };

/** A schema that does not compile is left for the server to apply. */
function checker(compiler: AjvJsonSchemaValidator, schema: () => unknown): (value: unknown) => string | undefined {
  let validate: JsonSchemaValidator<unknown> | null | undefined;
  return (value) => {
    if (validate === undefined)
      validate = attempt("compiling a tool's schema", () => compiler.getValidator(schema() as JsonSchemaType)) ?? null;
    return validate?.(value).errorMessage;
  };
}

/** In JSON Schema `format` only describes, and servers take more than it says, such as a relative "uri". */
const withoutFormats = (schema: unknown): unknown =>
  JSON.parse(JSON.stringify(schema), (key, value) =>
    key === "format" && typeof value === "string" ? undefined : value,
  );

export function parserOf({ inputSchema }: McpTool): Tool["parse"] {
  const lenient = checker(compilers.lenient, () => withoutFormats(inputSchema));
  const asWritten = checker(compilers.asWritten, () => inputSchema);
  return async (input = {}) => {
    let value: unknown;
    try {
      value = JSON.parse(JSON.stringify(input));
    } catch (error) {
      return { problem: `the input must be JSON: ${(error as Error).message}` };
    }
    const problem = lenient(value);
    // The members of a `oneOf` may differ only in their formats.
    if (!problem || !asWritten(value)) return { value };
    return { problem: problem.replace(/(^|, )data\b/g, "$1input") };
  };
}
