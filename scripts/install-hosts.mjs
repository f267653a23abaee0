// Installs OpenCode and Bun for the end-to-end tests, once. Without them those tests skip and say why.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

const cwd = new URL("../test/hosts/", import.meta.url);
if (!existsSync(new URL("node_modules/pnpm", cwd))) {
  spawnSync("npm ci --ignore-scripts", { cwd, shell: true, stdio: "inherit" });
}
