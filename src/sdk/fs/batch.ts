// Several files as one call's bytes: a frame for each. As JSON they would meet its limit, and be parsed in one go.
import * as z from "zod/mini";
import { digest } from "../../core/encoding.js";
import { invalid } from "../../core/errors.js";
import { asBuffer, encodeFrameHead, framePrefix } from "../../core/frames.js";
import { check, flag, natural, word } from "../../core/validate.js";
import type { FileChange } from "../../workspace/workspace.js";

export interface BatchedFile extends Omit<FileChange, "slice"> {
  /** Without it, the file is removed. */
  data?: Buffer;
}

const headBytes = 64 * 1024;
const headSchema = z.strictObject({
  path: word,
  expect: z.optional(word),
  mode: z.optional(natural.check(z.maximum(0o7777))),
  isRemoved: flag,
});

export function editedFile(path: string, before: Buffer, after: Buffer): BatchedFile {
  return { path, expect: digest(before), data: after };
}

export function packBatch(files: BatchedFile[]): Buffer {
  return Buffer.concat(
    files.flatMap(({ data, ...file }) =>
      data
        ? [encodeFrameHead({ ...file, isRemoved: false }, data.length), data]
        : [encodeFrameHead({ ...file, isRemoved: true }, 0)],
    ),
  );
}

/** The bytes come from the runner, so they may be anything. */
export function* unpackBatch(bytes: Uint8Array): Generator<FileChange> {
  const batch = asBuffer(bytes);
  const malformed = (): Error => invalid("the batch of files is malformed.");
  for (let at = 0; at < batch.length; ) {
    if (at + framePrefix > batch.length || batch.readUInt32LE(at) > headBytes) throw malformed();
    const start = at + framePrefix + batch.readUInt32LE(at);
    const end = start + batch.readUInt32LE(at + 4);
    if (end > batch.length) throw malformed();
    const { isRemoved, ...file } = check(
      headSchema,
      JSON.parse(batch.toString("utf8", at + framePrefix, start)),
      "file",
    );
    if (isRemoved && !file.expect) throw malformed();
    yield isRemoved ? file : { ...file, slice: [start, end] };
    at = end;
  }
}
