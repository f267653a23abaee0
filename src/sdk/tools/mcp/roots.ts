import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Root } from "@modelcontextprotocol/client";
import { unlessUnreachable } from "../../../core/files.js";
import { homeFolder } from "../../../core/home.js";
import type { McpServer } from "../contract.js";

function namesFolder({ command, cwd = "." }: Extract<McpServer, { type: "local" }>, directory: string): boolean {
  return command.slice(1).some((argument) => {
    const path = argument.replace(/^~(?=$|[\\/])/, homeFolder);
    return path !== "" && unlessUnreachable(() => statSync(resolve(directory, cwd, path)).isDirectory());
  });
}

/**
 * The project, unless the server's command names a folder. Servers let roots replace the folders in their arguments,
 * so one that the user had kept to /data would lose that, and gain the project.
 */
export function rootsFor(server: McpServer, directory: string): Root[] | undefined {
  if (server.type === "local" && namesFolder(server, directory)) return undefined;
  return [{ uri: pathToFileURL(directory).href, name: basename(directory) }];
}
