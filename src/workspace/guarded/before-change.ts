// Asks before a call of the SDK changes a guarded file.

import type { Target } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { Access } from "../../policy/access.js";
import type { Proposed } from "../change-request.js";
import type { FileView } from "../change-set/walk.js";
import { type GuardedFiles, whyGuarded } from "./guarded-files.js";
import { type GuardedChange, trustedHead } from "./judge.js";
import type { GuardedKind } from "./locations.js";
import { fingerprintOf, versionAfter, versionAt } from "./versions.js";

export interface Guarding {
  guarded: GuardedFiles;
  access: Access;
}

/** None where an `edit` rule denies the change, since every denial comes before any prompt. */
async function guardedAmong(targets: Target[], { guarded, access }: Guarding): Promise<Map<string, GuardedKind>> {
  const found = new Map<string, GuardedKind>();
  const locations = await guarded.locations();
  await inSlices(targets, ({ real }) => {
    const kind = locations.kindOf(real);
    if (kind) found.set(real, kind);
  });
  const isDenied = ({ real, zone }: Target): boolean =>
    zone !== "scratch" && access.gate.denies("edit", access.patternOf(real));
  return found.size > 0 && targets.some(isDenied) ? new Map() : found;
}

/** Resolves to whether the change touches a guarded file at all. */
export async function askBeforeChange(proposed: Proposed, view: FileView, guarding: Guarding): Promise<boolean> {
  const { guarded, access } = guarding;
  const found = await guardedAmong(proposed.targets, guarding);
  const changes: GuardedChange[] = [];
  for (const [path, kind] of found) {
    const change = { path, kind, before: versionAt(view.at(path)), after: versionAfter(path, proposed, view) };
    if (fingerprintOf(change.before) === fingerprintOf(change.after)) continue;
    const judged = await guarded.judge.judge(change, trustedHead);
    if (judged) changes.push(judged);
  }
  if (changes.length > 0) {
    const paths = changes.map(({ path }) => path);
    const reason = `The script would change ${guarded.namesOf(changes)}. ${whyGuarded}`;
    await access.guarded(paths, reason, guarded.diffOf(changes));
  }
  for (const { path, after } of changes) guarded.settle(path, after);
  return found.size > 0;
}

/** An undo could take back a change that made the rules stricter. */
export async function askBeforeUndo(targets: Target[], guarding: Guarding): Promise<void> {
  const paths = [...(await guardedAmong(targets, guarding)).keys()];
  if (paths.length === 0) return;
  const names = guarding.guarded.namesOf(paths.map((path) => ({ path })));
  await guarding.access.guarded(paths, `The undo would change ${names}. ${whyGuarded}`);
}
