import { CodeModeError, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { inMiB, limits } from "../../core/limits.js";
import { serve } from "../handler.js";
import { imageOperations } from "./contract.js";
import { formatOf, sizeIfWhole } from "./formats.js";

export const imageHandlers = serve(imageOperations, {
  async show({ data }, { images }) {
    // A model's API refuses a whole conversation for one image that it cannot take.
    const format = formatOf(asBuffer(data));
    if (!format) throw invalid("it is not a PNG, JPEG, GIF or WebP image.", "Convert it to one of those first.");
    if (data.length > limits.imageBytes) {
      throw new CodeModeError("LIMIT", `the limit for an image is ${inMiB(limits.imageBytes)}.`, "Scale it down.");
    }
    const size = sizeIfWhole(format, asBuffer(data));
    if (!size) throw invalid("the image is cut short or damaged.", "Make it again, and wait until it is written.");
    if (Math.max(size.width, size.height) > limits.imageSide) {
      const message = `the image is ${size.width} by ${size.height} pixels, and the limit for a side is ${limits.imageSide}.`;
      throw new CodeModeError("LIMIT", message, "Scale it down, or crop it into parts.");
    }
    if (images.length >= limits.images) {
      throw new CodeModeError("LIMIT", `the limit is ${limits.images} images a run.`, "Show the rest in another run.");
    }
    images.push({ mime: format.mime, data: Uint8Array.from(data) });
  },
});
