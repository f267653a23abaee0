import type { LogOptions, LogResult, SimpleGit } from "simple-git";
import { invalid } from "../../core/errors.js";
import { defaults } from "../../core/limits.js";
import type { InputOf } from "../operation.js";
import { type GitCommit, type gitOperations, logFilters } from "./contract.js";
import { isRevision, type Querying, query } from "./query.js";

const commitFormat = { hash: "%H", author: "%an", date: "%aI", message: "%s" };
/** Its declarations leave out that `log` takes arguments and options together. */
type Log = (args: string[], options: LogOptions<GitCommit>) => Promise<LogResult<GitCommit>>;

/** Git fills in what a date lacks from the present moment, and so takes words that it does not know for "now". */
async function exactDate(git: SimpleGit, given: string | undefined, timeOfDay: string): Promise<string | undefined> {
  if (given === undefined) return undefined;
  if (/^(\d{4}-\d\d-\d\d|today)$/.test(given)) return `${given} ${timeOfDay}`;
  const [read, now] = (await git.revparse([`--since=${given}`, "--since=now"])).match(/\d+/g) ?? [];
  if (read !== now || /\d|^now$/.test(given)) return given;
  throw invalid(`git does not know the date ${JSON.stringify(given)}.`, 'Write it as "2030-01-31" or "2 weeks ago".');
}

export function log(
  { maxCount, target, options = {} }: InputOf<typeof gitOperations.log>,
  call: Querying,
): Promise<GitCommit[]> {
  return query(call, async (git) => {
    const revisions = options.range ? [options.range] : [];
    const paths = [options.path ?? []].flat();
    if (target) ((await isRevision(call, git, target)) ? revisions : paths).push(target);
    const since = await exactDate(git, options.since, "00:00:00");
    const until = await exactDate(git, options.until, "23:59:59");
    const filters = logFilters({ ...options, since, until });
    // Before the first commit HEAD names nothing, which is then no error.
    const starts = revisions.length > 0 ? revisions : ["--ignore-missing", "HEAD"];
    const args = ["-n", String(maxCount ?? defaults.gitLogCount + 1), ...filters, ...starts, "--", ...paths];
    const { all } = await (git.log as unknown as Log)(args, { format: commitFormat, splitter: "\x01" });
    const commits = all.slice(0, maxCount ?? defaults.gitLogCount);
    const isSelection = filters.length + revisions.length + paths.length > 0;
    if (isSelection && commits.length < all.length) {
      call.note(`git.log gave the latest ${commits.length} commits, and more fit. maxCount: Infinity gives all.`);
    }
    return commits;
  });
}
