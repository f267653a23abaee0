// An operation is one thing that a script can ask of the host. Its declaration is all that the rest knows of it.
import type * as z from "zod/mini";
import type { Need } from "../policy/needs.js";

/** A type with no value: `output: returns<string>()`. */
export interface Returns<Output> {
  readonly type?: Output;
}

export const returns = <Output>(): Returns<Output> => ({});

/** For `needs`, where only a look at the host's own state can tell. The handler then has to give a plan that names them. */
export const planned = "planned";

/**
 * Where an operation can act. Any but "files" waits until the run's pending changes have been approved and made.
 *
 * - "files": on any workspace, through its methods alone, or on no files at all.
 * - "disk": on any workspace, with programs that it starts through the workspace's layout.
 * - "projectOrFork": likewise, but not on a named sandbox.
 * - "project": on the project only.
 */
export type Reach = "files" | "disk" | "projectOrFork" | "project";

export interface Operation<Input = unknown, Output = unknown, Needs = unknown> {
  name: string;
  /** JSON, apart from bytes in `data`. The script's side checks it to word errors, and the host because it trusts no runner. */
  input: z.ZodMiniType<Input>;
  /** Likewise JSON and `data`. */
  output: Returns<Output>;
  needs: Needs;
  /** It changes files, and so is part of the caller's transaction. */
  changes?: boolean;
  /** Default: "project". */
  reach?: Reach;
  /** It cannot put a link where a folder was. */
  keepsFolders?: boolean;
}

type Declaration<Input, Output, Needs> = Omit<Operation<Input, Output>, "needs"> & { needs: Needs };

export function operation<Input, Output, const Needs extends readonly Need[]>(
  declaration: Declaration<Input, Output, (input: Input) => Needs>,
): Operation<Input, Output, (input: Input) => Needs>;
export function operation<Input, Output>(
  declaration: Declaration<Input, Output, typeof planned>,
): Operation<Input, Output, typeof planned>;
export function operation(declaration: Operation): Operation {
  return declaration;
}

export type InputOf<Declared extends Operation> = z.output<Declared["input"]>;
export type OutputOf<Declared extends Operation> = Declared extends { output: Returns<infer Output> } ? Output : never;
