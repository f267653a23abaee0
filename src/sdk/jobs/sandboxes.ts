import { invalid } from "../../core/errors.js";
import { check, flag, optionsOf, text, word } from "../../core/validate.js";
import { type Context, contextOf } from "../context.js";
import { createFs } from "../files/fs.js";
import type { Host, Request } from "../host.js";
import { createSearch } from "../search/search.js";
import { createShell } from "../shell/shell.js";
import type { Place, Sandbox, Sandboxes } from "../types/jobs.js";
import { sandboxPlace } from "./operations.js";

const createOptions = optionsOf({ network: flag });

/** The SDK's own code, over a host that passes each call on to the sandbox. */
function sandboxNamed({ host, calls }: Context, name: string): Sandbox {
  const call = (
    operation: Request<"sandbox.call">["operation"],
    { data, ...request }: { data?: Uint8Array },
  ): unknown => host.call("sandbox.call", { name, operation, request, data });
  const view = { directory: "/sandbox", worktree: "/sandbox", tmp: "/tmp", sessionID: host.view.sessionID };
  const context = contextOf({ view, call, note: host.note } as Host, calls);
  const { read, write, edit } = createFs(context);
  return { name, bash: createShell(context), read, write, edit, ...createSearch(context) };
}

function checkPlace(place: Place, name: string): Place {
  if (typeof place !== "object" || place === null) return check(word, place, name);
  if ("bash" in place) throw invalid(`${name} is a sandbox, not a place in one.`, "Write { sandbox: name, path }.");
  return check(sandboxPlace, place, name);
}

export function createSandboxes(context: Context): Sandboxes {
  const { host, calls } = context;
  return {
    create: calls.define("sandbox.create", async (name, given) => {
      await host.call("sandbox.create", { name: check(text, name, "name"), ...check(createOptions, given, "options") });
      return sandboxNamed(context, name);
    }),
    open: calls.define("sandbox.open", async (name, ...more: unknown[]) => {
      if (more.some((value) => typeof value === "object" && !Array.isArray(value)))
        throw invalid("it takes only a name.", "A sandbox keeps the options that it was created with.");
      await host.call("sandbox.open", { name: check(text, name, "name") });
      return sandboxNamed(context, name);
    }),
    list: calls.define("sandbox.list", () => host.call("sandbox.list", {})),
    delete: calls.define("sandbox.delete", (name) => host.call("sandbox.delete", { name: check(text, name, "name") })),
    copy: calls.define("sandbox.copy", (from, to) =>
      host.call("sandbox.copy", {
        from: checkPlace(from, "from"),
        to: checkPlace(to, "to"),
        transaction: calls.transaction,
      }),
    ),
  };
}
