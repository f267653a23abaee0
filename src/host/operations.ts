import { invalid } from "../core/errors.js";
import { check } from "../core/validate.js";
import type { Operation } from "../sdk/host.js";
import { gitHandlers } from "./commands/git.js";
import { shellHandlers } from "./commands/shell.js";
import { fetchHandlers } from "./fetch.js";
import { changeHandlers } from "./files/changes.js";
import { readHandlers } from "./files/reads.js";
import { searchHandlers } from "./files/search.js";
import type { Answer, Handler, Handlers } from "./handler.js";
import { helpHandlers } from "./help/help.js";
import { imageHandlers } from "./image.js";
import { jobHandlers } from "./jobs/handlers.js";
import { undoHandlers } from "./journal/undo.js";
import type { Scope } from "./scope.js";
import { toolHandlers } from "./tools/call.js";

const handlers: Handlers<Operation> = {
  ...toolHandlers,
  ...helpHandlers,
  ...imageHandlers,
  ...readHandlers,
  ...changeHandlers,
  ...undoHandlers,
  ...searchHandlers,
  ...shellHandlers,
  ...gitHandlers,
  ...fetchHandlers,
  ...jobHandlers,
};

/** The one way in to every effect. `name` and `request` may be anything. */
export async function perform(scope: Scope, name: string, request: unknown): Promise<Answer<unknown>> {
  scope.signal.throwIfAborted();
  if (!Object.hasOwn(handlers, name)) throw invalid("the host has no such operation.");
  const handler = handlers[name as Operation] as Handler<Operation>;
  scope.pending.add();
  try {
    return await handler.run(scope, check(handler.schema, request, "options"), scope.space);
  } finally {
    scope.pending.done();
  }
}
