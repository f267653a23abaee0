import * as z from "zod/mini";
import { callback, environment, flag, milliseconds, text, word } from "../core/validate.js";

const action = z.enum(["allow", "ask", "deny"]);
const rules = z.union(
  [action, z.record(z.string(), action)],
  '"allow", "ask", "deny" or an object of patterns to those',
);
const schema = z.custom(
  (value) => typeof (value as { safeParseAsync?: unknown })?.safeParseAsync === "function",
  "a zod schema",
);
const switches = { enabled: z.optional(flag), timeout: z.optional(milliseconds) };
const server = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      type: z.literal("local"),
      command: z.array(text).check(z.minLength(1)),
      cwd: z.optional(word),
      environment: z.optional(environment),
      ...switches,
    }),
    z.strictObject({ type: z.literal("remote"), url: word, headers: z.optional(environment), ...switches }),
  ],
  '"local" or "remote"',
);

const languageServer = z.strictObject({
  command: z.array(word).check(z.minLength(1)),
  extensions: z.array(text.check(z.regex(/^\.[^./]+$/, 'an extension such as ".py"'))).check(z.minLength(1)),
  env: z.optional(environment),
  initialization: z.optional(z.unknown()),
});

/** The shape of `HostOptions`. */
export const hostOptionShape = {
  permission: z.union([action, z.record(z.string(), rules)], '"allow", "ask", "deny" or an object of rules'),
  ask: callback,
  agent: callback,
  models: z.record(z.string(), text.check(z.regex(/^[^/]+\/./, '"provider/model"'))),
  sandbox: z.partial(
    z.strictObject({
      mode: z.enum(["auto", "required", "off"]),
      network: flag,
      allowRead: z.array(word),
      allowWrite: z.array(word),
    }),
  ),
  tools: z.record(z.string(), z.record(z.string(), z.object({ description: text, input: schema, execute: callback }))),
  mcp: z.record(z.string(), server),
  lsp: z.record(z.string(), languageServer),
  // An error from here would quote the URL, so `ConfiguredDatabases` checks it.
  databases: z.any(),
};
