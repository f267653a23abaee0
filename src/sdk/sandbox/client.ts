import { invalid } from "../../core/errors.js";
import { check, word } from "../../core/validate.js";
import { type Context, contextOf } from "../context.js";
import { createFs } from "../fs/client.js";
import { createSearch } from "../search/client.js";
import { createShell } from "../shell/client.js";
import type { Place, Sandbox, Sandboxes } from "./contract.js";
import { sandboxOperations, sandboxPlace } from "./contract.js";

/** The SDK's own clients, on the sandbox's workspace. */
function sandboxNamed({ connection, calls }: Context, name: string): Sandbox {
  const view = {
    directory: "/sandbox",
    worktree: "/sandbox",
    tmp: "/tmp",
    home: "/home",
    sessionID: connection.view.sessionID,
  };
  const context = contextOf({ ...connection, view }, calls, name);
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
    create: calls.define("sandbox.create", async (name, options) => {
      await host.call(sandboxOperations.create, { name, options });
      return sandboxNamed(context, name);
    }),
    open: calls.define("sandbox.open", async (name, ...more: unknown[]) => {
      if (more.some((value) => typeof value === "object" && !Array.isArray(value)))
        throw invalid("it takes only a name.", "A sandbox keeps the options that it was created with.");
      await host.call(sandboxOperations.open, { name });
      return sandboxNamed(context, name);
    }),
    list: calls.define("sandbox.list", () => host.call(sandboxOperations.list, {})),
    delete: calls.define("sandbox.delete", (name) => host.call(sandboxOperations.delete, { name })),
    copy: calls.define("sandbox.copy", (from, to) =>
      host.call(sandboxOperations.copy, {
        from: checkPlace(from, "from"),
        to: checkPlace(to, "to"),
      }),
    ),
  };
}
