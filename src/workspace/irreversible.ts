// A change that would destroy what cannot be kept is not made until a person has agreed to that.

import { hasCode, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { count } from "../core/text.js";
import type { Access } from "../policy/access.js";

/** The writer's answer, with nothing changed, where it has not been told that it may destroy. */
export const unkeptCode = "EUNKEPT";

/** `make` is called again if a person agrees. */
export async function askingIfIrreversible<T>(
  access: Access,
  targets: Target[],
  make: (mayDestroy: boolean) => Promise<T>,
): Promise<T> {
  try {
    return await make(false);
  } catch (error) {
    if (!hasCode(error, unkeptCode)) throw error;
    const paths = targets.filter(({ zone }) => zone !== "scratch").map(({ real }) => real);
    const others = paths.length > 1 ? ` That may hold for any of the change's ${count(paths.length, "file")}.` : "";
    await access.irreversible(paths, toFailure(error).message + others);
    return make(true);
  }
}
