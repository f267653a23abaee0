import { dirname } from "node:path";

/** A path with an unfinished call on it, or below it. */
interface PathNode {
  path: string;
  parent: PathNode | undefined;
  children?: Set<PathNode>;
  /** The last unfinished call on this very path. */
  last?: Promise<unknown>;
}

/** Calls take effect in the order in which they were made, if one's path is the other's or lies below it. */
export class PathQueue {
  readonly #nodes = new Map<string, PathNode>();

  get isEmpty(): boolean {
    return this.#nodes.size === 0;
  }

  /** The node of the path, or else the closest above it. */
  #nearest(path: string): PathNode | undefined {
    const node = this.#nodes.get(path);
    if (node) return node;
    const folder = dirname(path);
    return folder === path ? undefined : this.#nearest(folder);
  }

  #addEarlier(path: string, earlier: Promise<unknown>[]): void {
    const nearest = this.#nearest(path);
    for (let node = nearest; node; node = node.parent) if (node.last) earlier.push(node.last);
    if (nearest?.path !== path) return;
    for (const { last } of nodesBelow(nearest)) if (last) earlier.push(last);
  }

  isBusy(path: string): boolean {
    let node = this.#nearest(path);
    if (node?.path === path) return true;
    while (node && !node.last) node = node.parent;
    return node !== undefined;
  }

  /** `paths` are absolute. */
  inTurn<T>(paths: string[], work: () => Promise<T>): Promise<T> {
    const earlier: Promise<unknown>[] = [];
    if (!this.isEmpty) for (const path of paths) this.#addEarlier(path, earlier);
    const turn = earlier.length > 0 ? Promise.allSettled(earlier).then(work) : work();
    for (const path of paths) this.#enter(path, turn);
    return turn;
  }

  #nodeOf(path: string): PathNode {
    const known = this.#nodes.get(path);
    if (known) return known;
    const folder = dirname(path);
    const parent = folder === path ? undefined : this.#nodeOf(folder);
    const node: PathNode = { path, parent, children: undefined, last: undefined };
    if (parent) parent.children = (parent.children ?? new Set()).add(node);
    this.#nodes.set(path, node);
    return node;
  }

  #enter(path: string, turn: Promise<unknown>): void {
    const node = this.#nodeOf(path);
    node.last = turn;
    // This call waits for those below it, so later calls need only wait for this one.
    if (node.children) for (const below of nodesBelow(node)) this.#nodes.delete(below.path);
    node.children = undefined;
    const leave = (): void => {
      if (node.last !== turn || this.#nodes.get(path) !== node) return;
      node.last = undefined;
      // Forgets the path, and each folder above it that has no other unfinished call.
      let idle: PathNode | undefined = node;
      while (idle && !idle.last && !idle.children?.size) {
        this.#nodes.delete(idle.path);
        idle.parent?.children?.delete(idle);
        idle = idle.parent;
      }
    };
    turn.then(leave, leave);
  }
}

function* nodesBelow({ children }: PathNode): Generator<PathNode> {
  for (const child of children ?? []) {
    yield child;
    yield* nodesBelow(child);
  }
}
