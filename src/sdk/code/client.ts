import type { Context } from "../context.js";
import type { Code } from "./contract.js";
import { outline } from "./outline.js";
import { resolveName } from "./resolve.js";
import { createServerCalls } from "./servers/client.js";

export function createCode(context: Context): Code {
  const { calls } = context;
  return {
    ...createServerCalls(context),
    outline: calls.define("code.outline", (path) => outline(context, path)),
    definition: calls.define("code.definition", async (name, options) => {
      const { declaration, text } = await resolveName(context, name, options);
      return { ...declaration, text };
    }),
  } as Code;
}
