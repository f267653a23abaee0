// npm run eval. The hooks must be in place before anything imports test/support.
import { register } from "node:module";

register("../test/support/typescript-hooks.mjs", import.meta.url);
await import("./main.mjs");
