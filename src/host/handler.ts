import type * as z from "zod/mini";
import type { Operation, Reply, Request } from "../sdk/host.js";
import type { Space } from "./files/space.js";
import type { Scope } from "./scope.js";

/** A large reply is given as a function, and is made only once the runner has room for it. */
export type Answer<T> = T | (() => T);

export interface Handler<Name extends Operation> {
  /** A request comes from a script, and is trusted no further than this. */
  schema: z.ZodMiniType<Request<Name>>;
  /** `space` is where the request's paths lie: the project, or a named sandbox. */
  run(scope: Scope, request: Request<Name>, space: Space): Promise<Answer<Reply<Name>>>;
}

export type Handlers<Names extends Operation> = { [Name in Names]: Handler<Name> };
