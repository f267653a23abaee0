import * as z from "zod/mini";
import { CodeModeError, codeOf, invalid, isErrorCode } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { untilAbort } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import { bytes, word } from "../../core/validate.js";
import { pack } from "../../core/values.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { unpackInput } from "./input.js";
import { permissionOf } from "./toolbox.js";

function toolError(error: unknown): never {
  if (error instanceof CodeModeError) throw error;
  const code = codeOf(error);
  const message = clip(error instanceof Error ? error.message : String(error), 20_000);
  throw new CodeModeError(isErrorCode(code) ? code : "ETOOL", message, "The tool itself reported this.");
}

async function callTool(scope: Scope, server: string, name: string, data: Uint8Array): Promise<{ data: Buffer }> {
  const { gate, access, signal } = scope;
  const permission = permissionOf(server, name);
  // A denied call starts no server, and nobody is asked about one that is not valid.
  if (gate.denies(permission, "*")) await access.simple(permission, "*");
  const tool = await scope.site.tools.find(server, name);
  const parsed = await tool.parse(unpackInput(data));
  if (parsed.problem !== undefined) {
    throw invalid(clip(parsed.problem, 1_000), `help("${server}.${name}") gives its declaration.`);
  }
  await access.simple(permission, "*");
  signal.throwIfAborted();
  const packed = pack(await tool.call(parsed.value, { sessionID: scope.session.id, signal }).catch(toolError));
  if (packed.length <= limits.fileBytes) return { data: packed };
  throw new CodeModeError("LIMIT", `the limit for a tool's result is ${inMiB(limits.fileBytes)}.`, "Ask it for less.");
}

export const toolHandlers: Handlers<"tools.call"> = {
  "tools.call": {
    schema: z.object({ server: word, name: word, data: bytes }),
    run: (scope, { server, name, data }) => untilAbort(callTool(scope, server, name, data), scope.signal),
  },
};
