import * as z from "zod/mini";
import { limits } from "../../core/limits.js";
import { bytes, check, word } from "../../core/validate.js";
import type { Context } from "../context.js";
import { readBytes } from "../fs/reading.js";
import type { Sdk } from "../sdk.js";
import { imageOperations } from "./contract.js";

const imageSource = z.union([word, bytes], "a path or a Uint8Array");

export function createImage(context: Context): Sdk["image"] {
  // One byte past the limit is enough for the host to refuse it.
  const most = limits.imageBytes + 1;
  return context.calls.define("image", async (given) => {
    const source = check(imageSource, given, "source");
    const data = typeof source === "string" ? await readBytes(context, source, 0, most) : source.subarray(0, most);
    await context.host.call(imageOperations.show, { data });
  });
}
