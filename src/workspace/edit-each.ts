// Several edits that came in one call, and of which each stands or fails by itself.

import { type Failure, invalid, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import type { WriteProposal } from "./change-set/proposals.js";
import { placeOf } from "./folders.js";
import type { Layout } from "./layout.js";
import type { Envelope, Recorder } from "./recorder.js";
import { refuseFolderName } from "./refusals.js";
import type { FileChange } from "./workspace.js";

/** Both by the file's place in the call. */
export interface EditOutcomes {
  targets: (Target | undefined)[];
  failures: Map<number, Failure>;
}

export async function editEach(
  files: FileChange[],
  data: Uint8Array,
  layout: Layout,
  recorder: Recorder,
  envelope: Envelope,
): Promise<EditOutcomes> {
  const failures = new Map<number, Failure>();
  const writes: WriteProposal[] = [];
  const indexes: number[] = [];
  const targets = files.map(({ path, expect, slice, keeps }, index) => {
    try {
      if (!expect || !slice) throw invalid("it is no edit of a file.");
      refuseFolderName(path);
      const target = layout.locate(path, "change", true);
      writes.push({ kind: "write", ...placeOf(target), how: "replace", expect, slice, keeps });
      indexes.push(index);
      return target;
    } catch (error) {
      failures.set(index, toFailure(error));
      return undefined;
    }
  });
  const located = targets.filter((target) => target !== undefined);
  for (const [nth, failure] of await recorder.applyEach(writes, located, data, envelope))
    failures.set(indexes[nth] as number, failure);
  return { targets, failures };
}
