import * as z from "zod/mini";
import { limits } from "../../core/limits.js";
import { check, text } from "../../core/validate.js";
import { maxFolders, type Reads } from "./read-tally.js";

const readsSchema = z.strictObject({
  folders: z.array(text).check(z.maxLength(maxFolders)),
});

/** Throws unless a runner has sent what `ReadTally.pack` makes. */
export function unpackReads(body: Buffer): Reads {
  if (body.length > limits.messageBytes) throw new Error("a message is too large");
  return check(readsSchema, JSON.parse(body.toString()), "reads");
}
