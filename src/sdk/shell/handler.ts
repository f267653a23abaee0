import { shellArgv } from "../../sandbox/shell.js";
import { serve } from "../handler.js";
import { shellOperations } from "./contract.js";

export const shellHandlers = serve(shellOperations, {
  run({ command, cwd: _, data, ...options }, { workspace, commands, signal }, [cwd]) {
    const place = workspace.layout.commandPlace(cwd, command);
    return commands.run(shellArgv(command), place, { ...options, label: command, input: data, signal });
  },
});
