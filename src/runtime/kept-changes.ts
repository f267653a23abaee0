import { LineSample } from "../core/line-sample.js";
import type { Applied } from "../workspace/workspace.js";

/** What a run's own calls have done to the project, less what its transactions have rolled back. */
export class KeptChanges {
  /** The files that got new content. */
  readonly written = new Set<string>();
  readonly lines = new LineSample();

  add({ written, sample }: Applied): void {
    for (const path of written) this.written.add(path);
    if (sample) this.lines.merge(sample);
  }
}
