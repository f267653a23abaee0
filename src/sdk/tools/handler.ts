import { CodeModeError, codeOf, invalid, isErrorCode } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { untilAbort } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import { pack } from "../../core/values.js";
import { mayUse } from "../../policy/needs.js";
import { serve } from "../handler.js";
import { toolOperations } from "./contract.js";
import { unpackInput } from "./input.js";
import type { CallContext, Tool } from "./source.js";
import { permissionOf } from "./toolbox.js";

function toolError(error: unknown): never {
  if (error instanceof CodeModeError) throw error;
  const code = codeOf(error);
  const message = clip(error instanceof Error ? error.message : String(error), 20_000);
  throw new CodeModeError(isErrorCode(code) ? code : "ETOOL", message, "The tool itself reported this.");
}

async function callTool(tool: Tool, input: unknown, context: CallContext): Promise<{ data: Buffer }> {
  const packed = pack(await tool.call(input, context).catch(toolError));
  if (packed.length <= limits.fileBytes) return { data: packed };
  throw new CodeModeError("LIMIT", `the limit for a tool's result is ${inMiB(limits.fileBytes)}.`, "Ask it for less.");
}

export const toolHandlers = serve(toolOperations, {
  async call({ server, name, data }, { tools, access, session, signal }) {
    const permission = permissionOf(server, name);
    // A denied call starts no server, and nobody is asked about one that is not valid.
    if (access.gate.denies(permission, "*")) await access.simple(permission, "*");
    const tool = await tools.find(server, name);
    const parsed = await tool.parse(unpackInput(data));
    if (parsed.problem !== undefined)
      throw invalid(clip(parsed.problem, 1_000), `help("${server}.${name}") gives its declaration.`);
    return {
      needs: [mayUse(permission, "*")],
      run: () => untilAbort(callTool(tool, parsed.value, { sessionID: session.id, signal }), signal),
    };
  },
});
