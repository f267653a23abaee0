import { shellArgv } from "../../sandbox/shell.js";
import { serve } from "../handler.js";
import { shellOperations } from "./contract.js";
import { placeCommand } from "./leave.js";

export const shellHandlers = serve(shellOperations, {
  async run({ command, cwd: _, data, unconfined, ...options }, call, [cwd]) {
    const { commands, signal } = call;
    const place = await placeCommand({ command, cwd, env: options.env, unconfined }, call);
    return commands.run(shellArgv(command), place, { ...options, label: command, input: data, signal });
  },
});
