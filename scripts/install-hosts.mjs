// Installs OpenCode, Bun and two language servers for the end-to-end tests, once. Without them those tests skip and say why.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const cwd = new URL("../test/hosts/", import.meta.url);
const { dependencies } = JSON.parse(readFileSync(new URL("package.json", cwd), "utf8"));
if (!Object.keys(dependencies).every((name) => existsSync(new URL(`node_modules/${name}`, cwd)))) {
  spawnSync("npm ci --ignore-scripts", { cwd, shell: true, stdio: "inherit" });
}
