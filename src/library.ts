import { argumentSchema, toolName } from "./plugin/tool.js";
import type { Engine } from "./runtime/engine.js";
import type { CodeMode, CodeModeTool, CodeModeToolArgs, RunOptions, RunResult } from "./runtime/types.js";

function toolOver(engine: Engine): CodeModeTool {
  return {
    name: toolName,
    description: engine.description,
    // Some frameworks change the schema that they are given.
    inputSchema: structuredClone(argumentSchema),
    async execute(args, { sessionID, signal } = {}) {
      const { code, ...asked } = (typeof args === "object" && args ? args : {}) as CodeModeToolArgs;
      // These come last, so that a model cannot choose another conversation's session.
      const { result } = await engine.run(code, { ...asked, sessionID, signal, title: undefined });
      return result.output;
    },
  };
}

export function codeModeOver(engine: Engine): CodeMode {
  return {
    async run<T>(code: string, options?: RunOptions) {
      return (await engine.run(code, options)).result as RunResult<T>;
    },
    description: engine.description,
    tool: toolOver(engine),
    endSession: (sessionID) => engine.endSession(sessionID),
    dispose: () => engine.dispose(),
    [Symbol.asyncDispose]: () => engine.dispose(),
  };
}
