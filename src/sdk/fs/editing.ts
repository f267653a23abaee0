import { editable, editedBytes } from "../../core/encoding.js";
import { codeOf, concerning, tooMuchChanged } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Context } from "../context.js";
import type { BatchedFile } from "./batch.js";
import { editedFile, packBatch } from "./batch.js";
import { fsOperations } from "./contract.js";
import type { Editing } from "./edit-arguments.js";
import { isByPattern } from "./edit-arguments.js";
import { readBytes } from "./reading.js";
import type { Edited } from "./replace.js";
import { inSequence, replaceIn, rewrite } from "./replace.js";

/** How long a change keeps starting again while something else changes its files. */
const patience = { tries: 50, ms: 10_000 };

export async function untilFresh<T>(attempt: () => Promise<T>): Promise<T> {
  const started = performance.now();
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      const isHopeless = tries >= patience.tries && performance.now() - started > patience.ms;
      if (codeOf(error) !== "ESTALE" || isHopeless) throw error;
    }
  }
}

/** Makes `files` one change set. `isComputed` says that the script did not spell out their new text. */
export async function changeFiles({ host }: Context, files: BatchedFile[], isComputed = false): Promise<void> {
  if (files.length === 0) return;
  if (files.reduce((sum, file) => sum + (file.data?.length ?? 0), 0) > limits.fileBytes) throw tooMuchChanged();
  await host.call(fsOperations.change, { data: packBatch(files), isComputed });
}

function editText(text: string, { change, allowMultiple = false }: Editing): Edited {
  if (typeof change === "function") return rewrite(text, change);
  let result: Edited = { text, occurrences: 0 };
  for (const { oldText, newText, label, allowMultiple: all = allowMultiple } of change) {
    const edited = concerning(label, () => replaceIn(result.text, oldText, newText, all));
    result = inSequence(result, edited);
  }
  return result;
}

function unchangedNote(path: string, text: string): string {
  const endings = text.includes("\r\n") ? ' It sees LF line ends; to convert them, edit /\\r\\n/g to "\\n".' : "";
  return `The function returned the text of ${path} unchanged.${endings}`;
}

/** Resolves to the number of occurrences. */
export function editFile(context: Context, path: string, editing: Editing): Promise<number> {
  const { host, local } = context;
  const { change, encoding } = editing;

  async function editBytes(before: Buffer): Promise<number> {
    const file = editable(before, encoding);
    const { text, occurrences } = editText(file.text, editing);
    if (typeof change === "function" && occurrences === 0) host.note(unchangedNote(path, file.text));
    const sent = editedFile(path, before, editedBytes(file, text, encoding));
    await changeFiles(context, [sent], isByPattern(change));
    return occurrences;
  }

  return untilFresh(() => {
    // With a local read the edit is sent at once, so it lands even if the script exits without awaiting it.
    const before = local.read(path);
    return before ? editBytes(before) : readBytes(context, path).then(editBytes);
  });
}
