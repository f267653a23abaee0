// A model may take a mask for the text that it stands for. Written to a file, it would destroy that secret.

import { invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import type { Need } from "../../policy/needs.js";
import { unpackBatch } from "../../sdk/fs/batch.js";
import { fsOperations } from "../../sdk/fs/contract.js";
import type { Call } from "../../sdk/handler.js";
import type { Operation } from "../../sdk/operation.js";
import { inspectQuietly } from "../../workspace/change-set/entry.js";
import { maskStart } from "./masks.js";

export const maskHint =
  "Leave the value where it is: edit around it or match it with a RegExp, and have a command use its variable or load its .env file. If you need the value itself, ask the user.";

const refusal = (mask: string): Error =>
  invalid(`${mask} is a mask that you were shown in place of a secret, and not the real text.`, maskHint);

interface Input {
  path?: string;
  data?: Uint8Array;
}

/** Each file that the call writes, with its new bytes. */
function* filesIn(operation: Operation, path: string | undefined, data: Buffer): Generator<[string, Buffer]> {
  if (path !== undefined) yield [path, data];
  if (operation !== fsOperations.change) return;
  for (const file of unpackBatch(data)) if (file.slice) yield [file.path, data.subarray(...file.slice)];
}

/** Throws if the call would run a command that has a mask, or put one into a file that does not have it already. */
export async function refuseMasks(operation: Operation, input: unknown, needs: Need[], call: Call): Promise<void> {
  const { masks, workspace } = call;
  const { data: bytes, ...rest } = (input ?? {}) as Input;
  const data = bytes && asBuffer(bytes);
  if (needs.some(({ kind }) => kind === "run")) {
    const [mask] = [...(await masks.masksIn(JSON.stringify(rest))), ...(await masks.masksIn(data ?? ""))];
    if (mask) throw refusal(mask);
  } else if (operation.changes && data?.includes(maskStart)) {
    for (const [path, content] of filesIn(operation, rest.path, data)) {
      for (const mask of await masks.masksIn(content)) {
        const { real } = workspace.layout.locate(path, "change", true);
        const old = await workspace.withView(async (view) => inspectQuietly(view.at(real)).data);
        if (!old?.includes(mask)) throw refusal(mask);
      }
    }
  }
}
