// Reads, changes the text in the worker, and has the host write it only if the files are still what was read.
import type { Editable } from "../../core/encoding.js";
import { digest, editable, encodingHint } from "../../core/encoding.js";
import { CodeModeError, codeOf, concerning, invalid } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Context } from "../context.js";
import type { BatchedFile } from "./batch.js";
import { packBatch } from "./batch.js";
import { sampleChangedLines } from "./changed-lines.js";
import { fsOperations } from "./contract.js";
import type { Editing } from "./edit-arguments.js";
import { isByPattern } from "./edit-arguments.js";
import { readBytes } from "./reading.js";
import type { Edited } from "./replace.js";
import { replaceIn, rewrite } from "./replace.js";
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

/** Makes `files` one change set. */
export async function changeFiles({ host }: Context, files: BatchedFile[], sample?: LineSample): Promise<void> {
  if (files.length === 0) return;
  if (files.reduce((sum, { data }) => sum + (data?.length ?? 0), 0) > limits.fileBytes) {
    const message = `the changed files hold more than ${inMiB(limits.fileBytes)}, the limit for one call.`;
    throw new CodeModeError("LIMIT", message, "Change fewer at a time.");
  }
  await host.call(fsOperations.change, { data: packBatch(files), sample: sample?.toSent() });
}

function editText(text: string, { change, allowMultiple = false }: Editing): Edited {
  if (typeof change === "function") return rewrite(text, change);
  const result = { text, occurrences: 0 };
  for (const { oldText, newText, label, allowMultiple: all = allowMultiple } of change) {
    const edited = concerning(label, () => replaceIn(result.text, oldText, newText, all));
    result.text = edited.text;
    result.occurrences += edited.occurrences;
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
  return untilFresh(async () => {
    const before = local.borrow(path) ?? (await readBytes(context, path));
    // Borrowed bytes last only until the next read, and the script's function may make one.
    const expect = digest(before);
    const file = editable(before, encoding);
    const { text, occurrences } = editText(file.text, editing);
    if (typeof change === "function" && occurrences === 0) host.note(unchangedNote(path, file.text));
    const request = { path, data: editedBytes(file, text, encoding), expect };
    if (isByPattern(change)) {
      const sample = new LineSample();
      sampleChangedLines(sample, path, file.text, text);
      await changeFiles(context, [request], sample);
    } else {
      await host.call(fsOperations.write, { ...request, how: "replace", parents: false });
    }
    return occurrences;
  });
}
