import * as z from "zod/mini";
import { bytes } from "../../core/validate.js";
import { operation, returns } from "../operation.js";

export interface Image {
  mime: string;
  data: Uint8Array;
}

export const imageOperations = {
  show: operation({
    name: "image",
    input: z.strictObject({ data: bytes }),
    output: returns<void>(),
    needs: () => [],
    keepsFolders: true,
    reach: "files",
  }),
};
