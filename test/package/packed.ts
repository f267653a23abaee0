// The package as `npm pack` makes it. It is packed from a copy, because the other tests are running the checkout's dist/.
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { packageRoot } from "../support/machine.js";
import { folder, git, put, text } from "../support/project.js";

export function copyOfSources() {
  const copy = folder();
  const files = git(packageRoot, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => file && existsSync(join(packageRoot, file)))) {
    cpSync(join(packageRoot, file), join(copy, file));
  }
  return copy;
}

export async function packed() {
  const copy = copyOfSources();
  cpSync(join(packageRoot, "dist"), join(copy, "dist"), { recursive: true });
  // Some versions of npm run `prepare` for a pack in spite of --ignore-scripts.
  const manifest = JSON.parse(text(copy, "package.json"));
  put(copy, { "package.json": JSON.stringify({ ...manifest, scripts: {} }) });
  const [{ filename, files }] = JSON.parse((await execa("npm", ["pack", "--json"], { cwd: copy })).stdout);
  return { path: join(copy, filename), files: files.map(({ path }) => path) };
}
