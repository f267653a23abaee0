import { defaults } from "../../core/limits.js";
import type { Context } from "../context.js";
import type { Git } from "./contract.js";
import { gitOperations } from "./contract.js";

/** Git's own limit. */
const mostCommits = 2 ** 31 - 1;

export function createGit({ host, calls }: Context): Git {
  return {
    status: calls.define("git.status", () => host.call(gitOperations.status, {})),
    branch: calls.define("git.branch", () => host.call(gitOperations.branch, {})),
    isRepo: calls.define("git.isRepo", () => host.call(gitOperations.isRepo, {})),
    diff: calls.define("git.diff", (target, options) => host.call(gitOperations.diff, { target, options })),
    log: calls.define("git.log", (wanted = defaults.gitLogCount, options = {}) => {
      const maxCount = typeof wanted === "number" ? Math.min(wanted, mostCommits) : wanted;
      return host.call(gitOperations.log, { maxCount, options });
    }),
    show: calls.define("git.show", (revision, path) => host.call(gitOperations.show, { revision, path })),
    add: calls.define("git.add", (paths) => host.call(gitOperations.add, { paths })),
    commit: calls.define("git.commit", (message) => host.call(gitOperations.commit, { message })),
  };
}
