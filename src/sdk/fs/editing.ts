// Reads, changes the text in the worker, and has the host write it only if the files are still what was read.
import type { Editable } from "../../core/encoding.js";
import { digest, editable, encodingHint } from "../../core/encoding.js";
import { codeOf, concerning, invalid, tooMuchChanged } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Context } from "../context.js";
import type { BatchedFile } from "./batch.js";
import { editedFile, packBatch, sizeAfter } from "./batch.js";
import { sampleChangedLines } from "./changed-lines.js";
import { fsOperations } from "./contract.js";
import type { Editing } from "./edit-arguments.js";
import { isByPattern, runsScript } from "./edit-arguments.js";
import type { GatheredEdits } from "./gathered-edits.js";
import { readBytes } from "./reading.js";
import type { Edited } from "./replace.js";
import { inSequence, replaceIn, rewrite } from "./replace.js";
import { LineSample } from "./shown-lines.js";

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

const beyondAscii = (text: string): Set<string> => new Set(text.match(/[^\0-\x7f\p{Surrogate}]/gu));

/** Refuses to put UTF-8 into a file that has some other encoding, which nobody has named. */
export function editedBytes(file: Editable, text: string, encoding?: string): Buffer {
  if (file.hasStrays && !encoding) {
    const known = beyondAscii(file.text);
    if ([...beyondAscii(text)].some((character) => !known.has(character)))
      throw invalid("the file is not UTF-8, so new text beyond ASCII needs the encoding option.", encodingHint);
  }
  return file.toBytes(text);
}

/** Where each byte is a character, only the text between the ends that stay is encoded. */
export function batched(path: string, before: Buffer, file: Editable, edited: Edited, encoding?: string): BatchedFile {
  const { text, keeps } = edited;
  const isAscii = !encoding && !file.hasStrays && file.text.length === before.length;
  if (!keeps || !isAscii) return editedFile(path, before, editedBytes(file, text, encoding));
  return { path, expect: digest(before), keeps, data: Buffer.from(text.slice(keeps[0], text.length - keeps[1])) };
}

/** Makes `files` one change set. */
export async function changeFiles({ host }: Context, files: BatchedFile[], sample?: LineSample): Promise<void> {
  if (files.length === 0) return;
  if (files.reduce((sum, file) => sum + sizeAfter(file), 0) > limits.fileBytes) throw tooMuchChanged();
  await host.call(fsOperations.change, { data: packBatch(files), sample: sample?.toSent() });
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

/** Borrowed bytes last only until the next read, and the script's function may make one. */
export const readToEdit = (local: Context["local"], path: string, change: Editing["change"]): Buffer | undefined =>
  runsScript(change) ? local.read(path) : local.borrow(path);

/** Resolves to the number of occurrences. */
export function editFile(context: Context, gathered: GatheredEdits, path: string, editing: Editing): Promise<number> {
  const { host, local } = context;
  const { change, encoding } = editing;

  // It does not await, so that a thousand edits that wait for the host hold on to none of their files.
  function editBytes(before: Buffer, isOwn: boolean): Promise<number> {
    const file = editable(before, encoding);
    const edited = editText(file.text, editing);
    const { text, occurrences } = edited;
    if (typeof change === "function" && occurrences === 0) host.note(unchangedNote(path, file.text));
    const sent = batched(path, before, file, edited, encoding);
    const sample = isByPattern(change) ? new LineSample() : undefined;
    if (sample) sampleChangedLines(sample, path, file.text, text);
    // A file that the worker can read is the project's own, and no fork's or sandbox's.
    const together = isOwn && gathered.add(sent, sample);
    return (together || changeFiles(context, [sent], sample)).then(() => occurrences);
  }

  return untilFresh(() => {
    const own = readToEdit(local, path, change);
    return own ? editBytes(own, true) : readBytes(context, path).then((before) => editBytes(before, false));
  });
}
