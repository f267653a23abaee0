// The project as a workspace. With another layout it is a named sandbox.

import { count } from "../core/text.js";
import type { EditShown } from "../policy/access.js";
import { BaseWorkspace } from "./base.js";
import type { Proposed } from "./change-request.js";
import { askingIfIrreversible } from "./irreversible.js";
import type { Layout } from "./layout.js";
import { withoutNeedlessCopies } from "./rebuildable-removal.js";
import type { Envelope } from "./transaction.js";
import type { HistoryRun, UndoResult, Workspace } from "./workspace.js";

/** A prompt about one file has that file's name for its title. OpenCode 1 cannot list one whose title is undefined. */
export const titleFor = (files: number): Pick<EditShown, "title"> => (files > 1 ? { title: count(files, "file") } : {});

export class ProjectWorkspace extends BaseWorkspace implements Workspace {
  protected async judgeAndMake(proposed: Proposed, envelope: Envelope): Promise<string | undefined> {
    await this.services.access.edit(proposed.targets, () => this.show(proposed, envelope.signal), proposed.sources);
    return this.make(proposed, envelope);
  }

  /** Only for what the gate has passed for `edit`. Resolves to the first folder that it made. */
  async make(proposed: Proposed, envelope: Envelope): Promise<string | undefined> {
    const { access, recorder } = this.services;
    const { transaction, signal } = envelope;
    // A rollback must bring back all that its transaction has removed.
    const proposals = transaction
      ? proposed.proposals
      : await withoutNeedlessCopies(proposed.proposals, { ...this.services, files: this.files, signal });
    return askingIfIrreversible(access, proposed.targets, (mayDestroy) =>
      recorder.make({ ...proposed, proposals, mayDestroy }, envelope),
    );
  }

  /** What a person is shown when asked about the proposals. */
  async show({ proposals, data, targets }: Proposed, signal: AbortSignal): Promise<EditShown> {
    const { writer, access } = this.services;
    const { diff } = await writer.preview({ proposals, data, patternRoot: access.patternRoot }, { signal });
    return { diff, ...titleFor(targets.filter(({ zone }) => zone !== "scratch").length) };
  }

  withDisk<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  withLayout(layout: Layout): Workspace {
    return new ProjectWorkspace(layout, this.services);
  }

  begin(): Promise<number> {
    return this.services.recorder.begin();
  }

  end(id: number, keep: boolean): Promise<void> {
    return this.services.recorder.end(id, keep);
  }

  undo(wanted: string | undefined, envelope: Envelope): Promise<UndoResult> {
    return this.services.recorder.undo(wanted, envelope);
  }

  history(): Promise<HistoryRun[]> {
    return this.services.recorder.history();
  }
}
