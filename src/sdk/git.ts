import * as z from "zod/mini";
import { defaults } from "../core/limits.js";
import { check, flag, natural, optionsOf, revision, word, words } from "../core/validate.js";
import type { Context } from "./context.js";
import type { Git } from "./types/git.js";

const diffOptions = optionsOf({ staged: flag, paths: words });
const logOptions = optionsOf({ path: word, range: revision });

export function createGit({ host, calls }: Context): Git {
  return {
    status: calls.define("git.status", () => host.call("git.status", {})),
    branch: calls.define("git.branch", () => host.call("git.branch", {})),
    isRepo: calls.define("git.isRepo", () => host.call("git.isRepo", {})),
    diff: calls.define("git.diff", (target, options) => {
      check(z.optional(revision), target, "target");
      const { staged, paths } = check(diffOptions, options, "options") ?? {};
      return host.call("git.diff", { target, staged, paths: [paths ?? []].flat() });
    }),
    log: calls.define("git.log", (maxCount = defaults.gitLogCount, options = {}) => {
      if (maxCount !== Infinity) check(natural, maxCount, "maxCount");
      return host.call("git.log", {
        maxCount: Math.min(maxCount, 2 ** 31 - 1),
        ...check(logOptions, options, "options"),
      });
    }),
    show: calls.define("git.show", (name, path) =>
      host.call("git.show", {
        revision: check(revision, name, "revision"),
        path: check(z.optional(word), path, "path"),
      }),
    ),
    add: calls.define("git.add", (paths) => host.call("git.add", { paths: [check(words, paths, "paths")].flat() })),
    commit: calls.define("git.commit", (message) =>
      host.call("git.commit", { message: check(word, message, "message") }),
    ),
  };
}
