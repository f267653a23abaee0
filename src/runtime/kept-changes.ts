import type { Applied } from "../workspace/workspace.js";

/** What a run's own calls have done to the project, less what its transactions have rolled back. */
export class KeptChanges {
  /** The files that got new content. */
  readonly written = new Set<string>();
  /** The files whose new text the script did not spell out, each with the digest that the first such change found. */
  readonly computed = new Map<string, string>();

  add({ written, computed = [] }: Applied): void {
    for (const path of written) this.written.add(path);
    for (const { path, from } of computed) if (!this.computed.has(path)) this.computed.set(path, from);
  }
}
