// `replace`: grep finds the files, and the edit engine changes them.
import { editable, editedBytes } from "../../core/encoding.js";
import { concerning, errorAbout } from "../../core/errors.js";
import { clip, some } from "../../core/text.js";
import type { Context } from "../context.js";
import type { Where } from "../search/contract.js";
import { grep, looksLikeRegExp } from "../search/grep.js";
import { type BatchedFile, editedFile } from "./batch.js";
import type { Changed } from "./contract.js";
import type { Replacement } from "./edit-arguments.js";
import { changeFiles, untilFresh } from "./editing.js";
import { readBytes } from "./reading.js";
import type { Edited } from "./replace.js";
import { inSequence, replaceIn } from "./replace.js";

/** Where the host reviews each read, those that come at once share a review. */
const readsAtOnce = 100;

/** To grep, ^ and $ are at every line and the last line has a break, so it must not judge where those are ruled out. */
const notAtEdge = /(?<!\\)\(\?<?!(?=[$^.]|\\[ns]|\[\\s\\S\]|\[\^\])/g;

const forGrep = (query: string | RegExp): string | RegExp =>
  typeof query === "string" ? query : new RegExp(query.source.replace(notAtEdge, "(?:|"), query.flags);

/** For a match that may, grep has ripgrep print the whole of each file. */
const maySpanLines = (query: string | RegExp): boolean => typeof query !== "string" || /[\r\n]/.test(query);

function noMatchNote({ oldText, label }: Replacement, candidates: string[]): string {
  const isText = typeof oldText === "string";
  const query = clip(isText ? JSON.stringify(oldText) : String(oldText), 100);
  const needsFlag = !isText && !oldText.multiline && candidates.length > 0 && /[$^]/.test(oldText.source);
  let advice = needsFlag ? " Add the m flag, so that ^ and $ match at each line." : "";
  if (looksLikeRegExp(oldText)) advice = " For a regular expression, pass a RegExp.";
  return `replace found no match for ${query}${label ? ` (${label})` : ""}.${advice}`;
}

async function attempt(context: Context, edits: Replacement[], where: Where): Promise<Changed> {
  const { host } = context;
  const candidates = (await Promise.all(
    edits.map(({ oldText }) =>
      grep(context, forGrep(oldText), { ...where, multiline: maySpanLines(oldText), filesOnly: true }, "replace"),
    ),
  )) as string[][];
  const matched = new Set<Replacement>();
  const files: BatchedFile[] = [];
  const binaries: string[] = [];
  let occurrences = 0;

  function editOne(path: string, before: Buffer): void {
    const file = editable(before);
    // grep looks into such a file when it is named or tracked, but a match there is chance.
    if (file.hasStrays && file.text.includes("\0")) {
      binaries.push(path);
      return;
    }
    let all: Edited = { text: file.text, occurrences: 0 };
    for (const edit of edits) {
      const edited = concerning(edit.label, () => replaceIn(all.text, edit.oldText, edit.newText, "any"));
      if (edited.occurrences > 0) matched.add(edit);
      all = inSequence(all, edited);
    }
    occurrences += all.occurrences;
    if (all.text === file.text) return;
    files.push(editedFile(path, before, editedBytes(file, all.text)));
  }

  const paths = [...new Set(candidates.flat())].sort();
  for (let at = 0; at < paths.length; at += readsAtOnce) {
    const group = paths.slice(at, at + readsAtOnce);
    const reads = await Promise.allSettled(group.map((path) => readBytes(context, path)));
    for (const [index, read] of reads.entries()) {
      const path = group[index] as string;
      if (read.status === "rejected") throw errorAbout(path, read.reason);
      concerning(path, () => editOne(path, read.value));
    }
  }
  await changeFiles(context, files, true);
  if (binaries.length > 0) host.note(`replace skipped binary files that match: ${some(binaries)}. edit() changes one.`);
  for (const [index, edit] of edits.entries())
    if (!matched.has(edit)) host.note(noMatchNote(edit, candidates[index] ?? []));
  if (occurrences > 0 && files.length === 0) host.note("replace changed nothing: the new text is the same as the old.");
  return { files: files.map(({ path }) => path), occurrences };
}

export const replaceInFiles = (context: Context, edits: Replacement[], where: Where): Promise<Changed> =>
  untilFresh(() => attempt(context, edits, where));
