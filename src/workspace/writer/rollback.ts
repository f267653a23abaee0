// A rollback takes back a transaction's own writes, and the files that its commands name. Anyone else's bytes are left or kept.

import { basename, dirname } from "node:path";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { ignoring } from "../../core/trace.js";
import type { Applying } from "../change-set/apply.js";
import { applyWhatIsPossible } from "../change-set/apply.js";
import type { Entry } from "../change-set/entry.js";
import { inspectQuietly, isSame, nothing } from "../change-set/entry.js";
import type { TakeBackPlan, TakeBackRules } from "../change-set/take-back.js";
import { planTakeBack } from "../change-set/take-back.js";
import { withoutChanges } from "../change-set/without-changes.js";
import type { Authorship } from "../commands/authorship.js";
import type { FoundSteps } from "../commands/command-changes.js";
import type { LoggedCommand } from "../commands/command-log.js";
import type { Journal } from "../journal/journal.js";
import type { NetChange, NetChanges, Step } from "../journal/net-changes.js";
import type { Overwritten } from "../journal/seal.js";
import { keepOverwritten, listedPaths } from "../journal/seal.js";
import { manifestsOf } from "../lockfiles.js";
import { sampleOf } from "../sample.js";
import type { RolledBack } from "./messages.js";

/** What a transaction's commands were, and what they did. */
export interface TransactionCommands extends FoundSteps {
  logged: LoggedCommand[];
  /** The files that git rewrote for them. These count as named. */
  rewritten: Set<string>;
}

const hasContent = ({ kind }: Entry): boolean => kind === "file" || kind === "link";
const isOfFile = ({ before, after }: Pick<Step, "before" | "after">): boolean =>
  hasContent(before) || hasContent(after);

/** The files in which the rollback would overwrite bytes that the script did not write. */
function overwrittenBy(plan: TakeBackPlan, netChanges: NetChanges, journal: Journal): Overwritten[] {
  // A path's first change has what it holds now.
  const present = new Map(plan.changes.toReversed().map(({ path, before }) => [path, before]));
  const merged = new Set(plan.merged);
  const overwritten: Overwritten[] = [];
  for (const path of plan.restored) {
    const { after, by, interruptions, movedFrom } = netChanges.get(path) as NetChange;
    if (movedFrom !== undefined) continue;
    const wanted = plan.wanted(path);
    const now = present.get(path) ?? nothing;
    const commandsVersion = interruptions?.findLast((each) => each.by === "command")?.found;
    if (hasContent(now) && (!isSame(now, after) || by === "command" || merged.has(path))) {
      overwritten.push({ path, load: () => inspectQuietly(path), after: wanted });
    } else if (commandsVersion && hasContent(commandsVersion) && !isSame(commandsVersion, wanted)) {
      overwritten.push({ path, load: () => journal.load(commandsVersion), after: wanted });
    }
  }
  return overwritten;
}

/** The transaction's net changes, which grow by the changes of its commands that are to be taken back. */
class Scope {
  /** The paths in which what commands did is taken back. */
  readonly #taken = new Set<string>();

  constructor(
    readonly netChanges: NetChanges,
    private readonly journal: Journal,
    private readonly commands: TransactionCommands,
    private readonly authorship: Authorship,
  ) {}

  get rules(): TakeBackRules {
    return {
      commandsPart: (path, { time }, now) => ({
        isTakenBack: this.#taken.has(path),
        isLatest: this.authorship.isCommandsAlone(path, now, time),
      }),
    };
  }

  addNamed(): void {
    const { logged, rewritten } = this.commands;
    this.#add((path) => rewritten.has(path) || this.authorship.isNamed(path, logged));
  }

  /** A lockfile goes with its manifest, which in a monorepo may lie below it. Returns whether there was one. */
  addLockfiles(restored: Set<string>): boolean {
    const known = this.#taken.size;
    this.#add((path) => {
      const manifests = manifestsOf(basename(path));
      const isManifest = (other: string): boolean =>
        manifests.includes(basename(other)) && isInside(other, dirname(path));
      return manifests.length > 0 && [...restored].some(isManifest);
    });
    return this.#taken.size > known;
  }

  #add(isWanted: (path: string) => boolean): void {
    const { netChanges, commands } = this;
    if (commands.logged.length === 0) return;
    for (const [path, net] of netChanges) {
      if (this.#taken.has(path) || !isWanted(path)) continue;
      this.#taken.add(path);
      this.#startEarlier(path, net);
    }
    const folders = new Set<string>();
    const isNew = (path: string | undefined): boolean =>
      path === undefined || (!netChanges.has(path) && isWanted(path));
    for (const step of commands.latest) {
      if (!isOfFile(step) || !isNew(step.path) || !isNew(step.movedFrom)) continue;
      this.#addStep(step);
      for (const folder of [step.path, step.movedFrom ?? step.path].flatMap(ancestorsOf)) folders.add(folder);
    }
    // A folder names nothing, but it comes or goes with the files in it.
    for (const step of commands.latest) if (folders.has(step.path) && !netChanges.has(step.path)) this.#addStep(step);
  }

  #addStep(step: Step): void {
    const { lost, time } = this.journal.netChanges.get(step.path) as NetChange;
    this.netChanges.add({ ...step, lost }, time);
    this.#taken.add(step.path);
  }

  /** What the path held before one of the commands changed it, if that is what the transaction's first step found. */
  #beforeCommands(path: string, { before, firstTime }: NetChange): Entry | undefined {
    const { earlier, logged } = this.commands;
    if (firstTime < (logged[0] as LoggedCommand).startedAt) return undefined;
    const first = earlier.get(path);
    if (first && isSame(first.after, before)) return first.before;
    const { interruptions = [] } = this.journal.netChanges.get(path) ?? {};
    return interruptions.find(({ by, time, found }) => by === "command" && time === firstTime && isSame(found, before))
      ?.left;
  }

  #startEarlier(path: string, net: NetChange): void {
    const left = net.movedFrom === undefined && net.movedTo === undefined && this.#beforeCommands(path, net);
    if (!left || !this.journal.has(left)) return;
    net.interruptions = [{ left, found: net.before, time: net.firstTime, by: "command" }, ...(net.interruptions ?? [])];
    net.before = left;
  }
}

/** A file in which only someone else's change is left is no change of the run's. */
function disown(path: string, journal: Journal): void {
  const net = journal.netChanges.get(path) as NetChange;
  const now = inspectQuietly(path);
  const { version, isPartial } = withoutChanges(net, now, journal, { isTakenBack: true });
  if (isPartial || !isSame(version.entry, now.entry)) return;
  const step: Step = { path, before: now.entry, after: now.entry, interposed: "other", restarts: true };
  journal.appendAnyway({ steps: [step], isTakingBack: true }, [now]);
}

export async function rollBack(
  netChanges: NetChanges,
  commands: TransactionCommands,
  authorship: Authorship,
  applying: Applying,
): Promise<RolledBack> {
  const { journal } = applying.journaler;
  const scope = new Scope(netChanges, journal, commands, authorship);
  scope.addNamed();
  let plan = await planTakeBack(netChanges, journal, scope.rules);
  if (scope.addLockfiles(plan.restored)) plan = await planTakeBack(netChanges, journal, scope.rules);

  let overwritten = overwrittenBy(plan, netChanges, journal);
  const keptAs =
    overwritten.length > 0
      ? await keepOverwritten(journal, "rollback", overwritten).catch(ignoring("keeping what a rollback overwrites"))
      : undefined;
  if (overwritten.length > 0 && !keptAs) {
    // What could not be kept must not be overwritten, so the plan is made again without it.
    for (const { path } of overwritten)
      (netChanges.get(path) as NetChange).lost = "its present bytes could not be kept";
    plan = await planTakeBack(netChanges, journal, scope.rules);
    overwritten = [];
  }
  const failed = await applyWhatIsPossible(plan.changes, applying);
  const merged = plan.merged.filter((path) => !failed.has(path));
  for (const path of merged) disown(path, journal);

  const isFile = (path: string): boolean => isOfFile(netChanges.get(path) as NetChange);
  const listed = new Set(listedPaths(netChanges));
  return {
    restored: [...plan.restored].filter((path) => !failed.has(path) && (isFile(path) || listed.has(path))).length,
    left: sampleOf([...plan.left.keys(), ...failed.keys()].filter((path) => listed.has(path))),
    partly: sampleOf(plan.partly),
    merged: sampleOf(merged),
    overwritten: sampleOf(overwritten.map(({ path }) => path)),
    keptAs,
  };
}
