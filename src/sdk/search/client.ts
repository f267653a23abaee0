import type { Context } from "../context.js";
import type { GrepOptions, Search } from "./contract.js";
import { glob } from "./glob.js";
import { grep } from "./grep.js";

export function createSearch(context: Context): Search {
  const { calls } = context;
  return {
    glob: calls.define("glob", (patterns, options) => glob(context, patterns, options)),
    grep: calls.define("grep", (query: string | RegExp, options?: GrepOptions) =>
      grep(context, query, options),
    ) as Search["grep"],
  };
}
