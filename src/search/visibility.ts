// The read rules, over the names in a search's answer.
import { dirname, join } from "node:path";
import { isInside, shownPath, type Target, withSlashes } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { some } from "../core/text.js";
import type { Access } from "../policy/access.js";
import type { Workspace } from "../workspace/workspace.js";

export interface Judging {
  project: Project;
  workspace: Pick<Workspace, "layout">;
  access: Access;
  note(text: string): void;
}

export class Visibility {
  readonly #leftOut = new Set<string>();

  private constructor(
    private readonly call: Judging,
    private readonly zone: Target["zone"],
    private readonly isAgreed: boolean,
  ) {}

  /** Where every read needs a prompt, there is one for the whole target. */
  static async of(call: Judging, { real, zone }: Target): Promise<Visibility> {
    const { access } = call;
    const asksForAll = zone !== "scratch" && access.gate.policy("read")[0].action === "ask";
    if (asksForAll) await access.simple("read", access.patternOf(join(real, "*")));
    return new Visibility(call, zone, asksForAll);
  }

  mayShow(file: string): boolean {
    const { project, access } = this.call;
    if (isInside(file, project.allRecords)) return false;
    const isFenced =
      this.zone === "outside" && access.gate.denies("external_directory", withSlashes(join(dirname(file), "*")));
    if (this.zone === "scratch" || (!isFenced && access.mayRead(file, this.isAgreed))) return true;
    this.#leftOut.add(shownPath(project, this.call.workspace.layout.innerPath(file)));
    return false;
  }

  noteLeftOut(): void {
    if (this.#leftOut.size === 0) return;
    this.call.note(
      `The search left out what the read rules do not allow outright: ${some([...this.#leftOut].sort())}.`,
    );
  }
}
