// The one line of the README, against a registry on loopback that has this package and what it depends on.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, dirname, join } from "node:path";
import { createGzip } from "node:zlib";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { needs, packageRoot, programs } from "../support/machine.js";
import { script, startModel } from "../support/model.js";
import { configFor, newHome, offlineEnvironment, runOpenCode } from "../support/opencode.js";
import { folder, repository, text } from "../support/project.js";
import { openTmux } from "../support/tmux.js";
import { packed } from "./packed.js";

const npmCache = folder();
let registry: string;
let tarball: { path: string; files: string[] };

/** Each installed package's folder and manifest, this one's first. */
function installedPackages() {
  const { packages } = JSON.parse(text(packageRoot, "package-lock.json"));
  return Object.entries(packages)
    .filter(([path, { dev }]) => !dev && existsSync(join(packageRoot, path, "package.json")))
    .map(([path]) => ({ path, manifest: JSON.parse(text(packageRoot, join(path, "package.json"))) }));
}

const installed = installedPackages();
const server = createServer((request, response) => {
  response.setHeader("cache-control", "max-age=3600");
  const [, index] = /^\/-\/(\d+)\.tgz$/.exec(request.url) ?? [];
  if (index === "0") return execa("cat", [tarball.path], { buffer: false }).stdout.pipe(response);
  if (index) {
    const args = ["-c", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."];
    const archive = execa("tar", args, { cwd: join(packageRoot, installed[index].path), buffer: false });
    return archive.stdout.pipe(createGzip({ level: 0 })).pipe(response);
  }
  const name = decodeURIComponent(request.url.slice(1));
  const versions = {};
  for (const [index, { manifest }] of installed.entries()) {
    if (manifest.name === name)
      versions[manifest.version] = { ...manifest, dist: { tarball: `${registry}/-/${index}.tgz` } };
  }
  const [latest] = Object.keys(versions);
  response.writeHead(latest ? 200 : 404, { "content-type": "application/json" });
  response.end(JSON.stringify({ name, "dist-tags": { latest }, versions }));
});

beforeAll(async () => {
  tarball = await packed();
  await once(server.listen(0, "127.0.0.1"), "listening");
  registry = `http://127.0.0.1:${server.address().port}`;
});
afterAll(() => {
  server.close();
  server.closeAllConnections();
});

test("the tarball holds the build, the skill and the manual, and nothing else", () => {
  const isNeeded =
    /^(dist\/.*(?<!\.map)|skills\/.*|docs\/(\w+\.md|view\.svg)|README\.md|CHANGELOG\.md|LICENSE|package\.json)$/;
  expect(tarball.files.filter((path) => !isNeeded.test(path))).toEqual([]);
});

describe.for([1, 2])("OpenCode %i", { timeout: 400_000 }, (version) => {
  test("after npx, it installs the package by name, runs a script and shows the view", async (context) => {
    needs(context, `opencode${version}`, "tmux");
    const [home, directory] = [newHome(), repository({ "a.txt": "one\n" })];
    const program = programs[`opencode${version}`];
    const offline = offlineEnvironment(home);
    const env = {
      ...offline,
      PATH: [dirname(program), offline.PATH].join(delimiter),
      npm_config_offline: "false",
      npm_config_registry: registry,
      npm_config_cache: npmCache,
      npm_config_ignore_scripts: "true",
      npm_config_audit: "false",
    };
    await execa("npx", ["--yes", "opencode-code-mode", "install"], { cwd: directory, env, extendEnv: false });
    expect(JSON.parse(text(home, ".config/opencode/opencode.json")).plugin).toEqual(["opencode-code-mode"]);

    // Version 2's terminal stops asking for the models if an install keeps its server busy for long.
    const replies = [script(`return (await grep("one")).length`)];
    const first = await runOpenCode({ version, directory, home, env, plugin: false, replies, timeout: 240_000 });
    expect(first.results, first.stderr).toEqual(["[Return Value] 1"]);

    const model = await startModel([script(`await edit("a.txt", "one", "two")`)]);
    onTestFinished(model.close);
    env.OPENCODE_CONFIG_CONTENT = JSON.stringify(configFor(model, { plugin: false }));
    const command = [program, ...(version === 2 ? ["--standalone"] : []), directory];
    const terminal = await openTmux({ command, directory, env, columns: 120, rows: 40 });
    onTestFinished(terminal.close);
    await terminal.waitFor(/Build.* x /);
    await terminal.press("-l", "change it");
    await terminal.waitFor("change it");
    await terminal.press("Enter");
    await terminal.waitFor(/1 file changed.*\+ ?two/s);
  });
});
