// Has the writer hold an overlay at its start, as each call in it begins. A copy needs nothing.

import pLimit from "p-limit";
import { some } from "../../core/text.js";
import type { Overlay } from "../../sandbox/overlay.js";
import type { Writer } from "../writer/client.js";
import type { ForkTree } from "./tree.js";
import type { Reach } from "./writer/drift.js";

export class Holding {
  readonly #inTurn = pLimit(1);
  /** Calls that come while the writer is busy share its next turn. The reaches are by depth and path. */
  #next: { reaches: Map<string, Reach>; unheld: Promise<string[]> } | undefined;

  constructor(
    private readonly tree: ForkTree,
    private readonly overlay: Overlay,
    private readonly writer: Writer,
  ) {}

  async hold(reaches: Reach[], note: (text: string) => void): Promise<void> {
    if (reaches.length === 0) return;
    if (!this.#next) {
      const gathered = new Map<string, Reach>();
      this.#next = { reaches: gathered, unheld: this.#inTurn(() => this.#ask([...gathered.values()])) };
    }
    for (const reach of reaches) this.#next.reaches.set(`${reach.depth} ${reach.path}`, reach);
    const unheld = await this.#next.unheld;
    if (unheld.length > 0) note(`The fork could not be kept from the project's later changes to ${some(unheld)}.`);
  }

  async #ask(reaches: Reach[]): Promise<string[]> {
    const { tree, overlay, writer } = this;
    this.#next = undefined;
    const first = await writer.holdFork({ tree, reaches, hasForgotten: false });
    if (!first.isStale) return first.unheld;
    await overlay.forgetNames();
    return (await writer.holdFork({ tree, reaches, hasForgotten: true })).unheld;
  }
}
