import { outline } from "../../code/outline.js";
import { find } from "../../code/patterns/find.js";
import { replaceCode } from "../../code/patterns/replace.js";
import { resolveName, soughtBy } from "../../code/resolve.js";
import type { Context } from "../context.js";
import type { Code } from "./contract.js";
import { createServerCalls } from "./servers/client.js";

export function createCode(context: Context): Code {
  const { calls } = context;
  return {
    ...createServerCalls(context),
    outline: calls.define("code.outline", (path) => outline(context, path)),
    definition: calls.define("code.definition", async (name, options) => {
      const { declaration, text } = await resolveName(context, soughtBy(name, options));
      return { ...declaration, text };
    }),
    find: calls.define("code.find", (pattern, options) => find(context, pattern, options)),
    replace: calls.define("code.replace", (pattern, to, options) => replaceCode(context, pattern, to, options)),
  };
}
