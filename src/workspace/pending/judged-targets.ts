import { dirname } from "node:path";
import type { Target } from "../../core/paths.js";
import { ancestorsOf } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";

/** The paths that the rules were asked about as changes were held, each under the names that the script used for it. */
export class JudgedTargets {
  readonly #targets = new Map<string, Target>();

  get size(): number {
    return this.#targets.size;
  }

  add(targets: Target[]): Promise<void> {
    return inSlices(targets, (target) => this.#targets.set(`${target.real}\0${target.named}`, target));
  }

  clear(): void {
    this.#targets.clear();
  }

  /** Those that have changed in the end. A folder that is left empty was judged by the files that passed through it. */
  async covering(changed: string[]): Promise<Target[]> {
    const paths = new Set(changed);
    const parents = new Set(changed.map((path) => dirname(path)));
    const isLeaf = (path: string): boolean => paths.has(path) && !parents.has(path);
    const covering: Target[] = [];
    await inSlices(this.#targets.values(), (target) => {
      if (paths.has(target.real) || ancestorsOf(target.real).some(isLeaf)) covering.push(target);
    });
    return covering;
  }
}
