import { dirname } from "node:path";

/** A path with an unfinished call on it, or below it. */
interface Place {
  path: string;
  parent: Place | undefined;
  children?: Set<Place>;
  /** The last unfinished call on this very path. */
  last?: Promise<unknown>;
}

/** Calls take effect in the order in which they were made, if one's path is the other's or lies below it. */
export class PathQueue {
  readonly #places = new Map<string, Place>();

  get isEmpty(): boolean {
    return this.#places.size === 0;
  }

  /** The place of the path, or else the closest above it. */
  #nearest(path: string): Place | undefined {
    const place = this.#places.get(path);
    if (place) return place;
    const folder = dirname(path);
    return folder === path ? undefined : this.#nearest(folder);
  }

  #addEarlier(path: string, earlier: Promise<unknown>[]): void {
    const nearest = this.#nearest(path);
    for (let place = nearest; place; place = place.parent) if (place.last) earlier.push(place.last);
    if (nearest?.path !== path) return;
    for (const { last } of placesBelow(nearest)) if (last) earlier.push(last);
  }

  isBusy(path: string): boolean {
    let place = this.#nearest(path);
    if (place?.path === path) return true;
    while (place && !place.last) place = place.parent;
    return place !== undefined;
  }

  /** `paths` are absolute. */
  inTurn<T>(paths: string[], work: () => Promise<T>): Promise<T> {
    const earlier: Promise<unknown>[] = [];
    if (!this.isEmpty) for (const path of paths) this.#addEarlier(path, earlier);
    const turn = earlier.length > 0 ? Promise.allSettled(earlier).then(work) : work();
    for (const path of paths) this.#enter(path, turn);
    return turn;
  }

  #placeOf(path: string): Place {
    const known = this.#places.get(path);
    if (known) return known;
    const folder = dirname(path);
    const parent = folder === path ? undefined : this.#placeOf(folder);
    const place: Place = { path, parent, children: undefined, last: undefined };
    if (parent) parent.children = (parent.children ?? new Set()).add(place);
    this.#places.set(path, place);
    return place;
  }

  #enter(path: string, turn: Promise<unknown>): void {
    const place = this.#placeOf(path);
    place.last = turn;
    // Waiting for this call is waiting for those too.
    if (place.children) for (const below of placesBelow(place)) this.#places.delete(below.path);
    place.children = undefined;
    const leave = (): void => {
      if (place.last !== turn || this.#places.get(path) !== place) return;
      place.last = undefined;
      for (let idle: Place | undefined = place; idle && !idle.last && !idle.children?.size; idle = idle.parent) {
        this.#places.delete(idle.path);
        idle.parent?.children?.delete(idle);
      }
    };
    turn.then(leave, leave);
  }
}

function* placesBelow({ children }: Place): Generator<Place> {
  for (const child of children ?? []) {
    yield child;
    yield* placesBelow(child);
  }
}
