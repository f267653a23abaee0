import { CodeModeError, invalid } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { serve } from "../handler.js";
import { imageOperations } from "./contract.js";

/** How each format begins, as hex. A model's API refuses a whole conversation for one image of another kind. */
const signatures = Object.entries({
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
});

export const imageHandlers = serve(imageOperations, {
  async show({ data }, { images }) {
    const start = Buffer.from(data.subarray(0, 12)).toString("hex");
    const mime = signatures.find(([, signature]) => signature.test(start))?.[0];
    if (!mime) throw invalid("it is not a PNG, JPEG, GIF or WebP image.", "Convert it to one of those first.");
    if (data.length > limits.imageBytes) {
      throw new CodeModeError("LIMIT", `the limit for an image is ${inMiB(limits.imageBytes)}.`, "Scale it down.");
    }
    if (images.length >= limits.images) {
      throw new CodeModeError("LIMIT", `the limit is ${limits.images} images a run.`, "Show the rest in another run.");
    }
    images.push({ mime, data: Uint8Array.from(data) });
  },
});
