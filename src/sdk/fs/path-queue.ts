import { ancestorsOf } from "../../core/paths.js";

/** Calls take effect in the order in which they were made, if one's path is the other's or lies below it. */
export class PathQueue {
  /** The last unfinished call on each path, and those on paths below each folder. */
  readonly #at = new Map<string, Promise<unknown>>();
  readonly #below = new Map<string, Set<Promise<unknown>>>();

  get isEmpty(): boolean {
    return this.#at.size === 0;
  }

  #earlier(path: string): Promise<unknown>[] {
    const above = ancestorsOf(path).flatMap((place) => this.#at.get(place) ?? []);
    return [...above, ...(this.#below.get(path) ?? [])];
  }

  isBusy(path: string): boolean {
    return this.#below.has(path) || ancestorsOf(path).some((place) => this.#at.has(place));
  }

  /** `paths` are absolute. */
  inTurn<T>(paths: string[], work: () => Promise<T>): Promise<T> {
    const earlier = this.isEmpty ? [] : paths.flatMap((path) => this.#earlier(path));
    const turn = earlier.length > 0 ? Promise.allSettled(earlier).then(work) : work();
    for (const path of paths) this.#enter(path, turn);
    return turn;
  }

  #enter(path: string, turn: Promise<unknown>): void {
    const folders = ancestorsOf(path).slice(1);
    this.#at.set(path, turn);
    // Waiting for this call is waiting for those too.
    this.#below.delete(path);
    for (const folder of folders) this.#below.set(folder, (this.#below.get(folder) ?? new Set()).add(turn));
    const leave = (): void => {
      if (this.#at.get(path) === turn) this.#at.delete(path);
      for (const folder of folders) {
        const waiting = this.#below.get(folder);
        if (waiting?.delete(turn) && waiting.size === 0) this.#below.delete(folder);
      }
    };
    turn.then(leave, leave);
  }
}
