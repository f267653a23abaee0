import * as z from "zod/mini";
import { asBuffer } from "../../core/frames.js";
import { cap, check, flag, optionsOf, word, words } from "../../core/validate.js";
import type { Context } from "../context.js";
import type { InputOf } from "../operation.js";
import { parseBlame } from "./blame.js";
import { createGitCommand, isOptions } from "./command.js";
import type { Git } from "./contract.js";
import { diffShape, gitOperations, logShape } from "./contract.js";

/** Git's own limit. */
const mostCommits = 2 ** 31 - 1;

const date = z.union(
  [
    word,
    z.pipe(
      z.date(),
      z.transform((given) => given.toISOString()),
    ),
  ],
  "a string or a Date",
);
const diffOptions = optionsOf({ ...diffShape, cached: flag, path: words });
const logOptions = optionsOf({
  maxCount: cap,
  ...logShape,
  since: date,
  until: date,
  n: cap,
  limit: cap,
  paths: words,
  file: word,
});

function diffRequest(given: unknown[]): InputOf<typeof gitOperations.diff> {
  const [first, second, third] = isOptions(given[0]) ? [undefined, ...given] : given;
  const isRange = typeof first === "string" && typeof second === "string";
  const {
    stat,
    cached,
    staged = cached,
    path = [],
    paths = [],
  } = check(diffOptions, isRange ? third : second, "options") ?? {};
  if (Array.isArray(first)) return { options: { stat, staged, paths: [first, path, paths].flat() } };
  const target = isRange ? `${first}..${second}` : (first as string | undefined);
  return { target, options: { stat, staged, paths: [path, paths].flat() } };
}

function logRequest(given: unknown[]): InputOf<typeof gitOperations.log> {
  const [first, second] = isOptions(given[0]) ? [undefined, ...given] : given;
  const {
    maxCount,
    n,
    limit,
    path = [],
    paths = [],
    file = [],
    ...filters
  } = check(logOptions, second, "options") ?? {};
  const target = typeof first === "string" ? first : undefined;
  const wanted =
    (target === undefined ? check(z.optional(cap), first, "maxCount") : undefined) ?? maxCount ?? n ?? limit;
  return {
    maxCount: wanted && Math.min(wanted, mostCommits),
    target,
    options: { ...filters, path: [path, paths, file].flat() },
  };
}

export function createGit(context: Context): Git {
  const { host, calls } = context;
  const members: Pick<Git, keyof Git> = {
    status: calls.define("git.status", () => host.call(gitOperations.status, {})),
    branch: calls.define("git.branch", () => host.call(gitOperations.branch, {})),
    isRepo: calls.define("git.isRepo", () => host.call(gitOperations.isRepo, {})),
    diff: calls.define("git.diff", (...given: unknown[]) => host.call(gitOperations.diff, diffRequest(given))),
    log: calls.define("git.log", (...given: unknown[]) => host.call(gitOperations.log, logRequest(given))),
    blame: calls.define("git.blame", async (path, options) => {
      const { data } = await host.call(gitOperations.blame, { path, options });
      return parseBlame(asBuffer(data).toString());
    }),
    show: calls.define("git.show", async (revision = "HEAD", path?: string) => {
      const text = await host.call(gitOperations.show, { revision, path });
      calls.readTexts?.add({ text, name: path === undefined ? revision : `${revision}:${path}` });
      return text;
    }),
    add: calls.define("git.add", (...paths) =>
      host.call(gitOperations.add, { paths: paths.length > 1 ? paths.flat() : (paths[0] as string) }),
    ),
    commit: calls.define("git.commit", (message) => host.call(gitOperations.commit, { message })),
  };
  return Object.assign(createGitCommand(context), members);
}
