// Real tools against loopback servers that want a made-up login, which only the scratch home has.
import { execFile, execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { open, openSdk, serve, setEnv } from "../support/fixtures.js";
import { needs, programs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const token = "made-up-token";
const basic = `Basic ${btoa(`me:${token}`)}`;
const gitconfig = text(process.env.HOME, ".gitconfig");
const npmFolder = dirname(execFileSync("sh", ["-c", "command -v npm"], { encoding: "utf8" }));
for (const name of Object.keys(process.env)) {
  if (/^(PIP_|PNPM_|YARN_|NPM_)|_proxy$|^CI$/i.test(name)) delete process.env[name];
}

/** A request for anything but loopback goes to a server that refuses it. */
async function scratchHome(context, ...wanted) {
  needs(context, "sandbox", ...wanted);
  const home = folder({ ".gitconfig": gitconfig });
  mkdirSync(join(home, "bin"));
  symlinkSync(process.execPath, join(home, "bin/node"));
  for (const name of ["pnpm", "yarn"]) {
    put(home, { [`bin/${name}`]: `#!/bin/sh\nexec node '${programs[name]}' "$@"\n` });
    chmodSync(join(home, "bin", name), 0o755);
  }
  const deadEnd = await serve((_, response) => response.writeHead(403).end());
  const PATH = `${home}/bin:${npmFolder}:/usr/bin:/bin`;
  setEnv({ HOME: home, PATH, http_proxy: deadEnd, https_proxy: deadEnd, no_proxy: "127.0.0.1" });
  return home;
}

const outside = async (cwd, command) => (await promisify(execFile)("bash", ["-c", command], { cwd })).stdout;

/** With nobody to ask, `install` is refused and changes nothing. With leave, it asks once and succeeds. */
async function installWithLeave(root, install, always) {
  const before = tree(root);
  await expect(openSdk(root).bash(install)).rejects.toThrow(/uses the registry 127\.0\.0\.1.*"unconfined": \{/);
  expect(tree(root)).toEqual(before);
  const asked = [];
  const { run } = open(root, { ask: async (request) => asked.push(request) > 0 });
  const done = await run("await bash(inputs[0], { check: true })", { inputs: [install], timeout: 100_000 });
  expect(done.status, done.output).toBe("ok");
  expect(asked).toMatchObject([{ permission: "unconfined", always: [always], metadata: { command: install } }]);
  expect(JSON.stringify(asked) + done.output).not.toContain(token);
}

const project = { "package.json": '{ "dependencies": { "a": "1.0.0" } }', ".gitignore": "node_modules\n" };
const packages = [{ name: "a", version: "1.0.0" }];
const useIt = `node -p 'require("a").version'`;

test("npm ci asks for its login before it empties node_modules", { timeout: 120_000 }, async (context) => {
  await scratchHome(context);
  await startRegistry(packages, { token });
  const root = repository(project);
  await outside(root, "npm install --cache ~/first-cache");
  await installWithLeave(root, "npm ci", "npm ci *");
  expect(await outside(root, useIt)).toBe("1.0.0\n");
});

test("a login for npm's public registry asks nothing, even where the settings name it", async (context) => {
  const home = await scratchHome(context);
  const url = (await outside(home, "npm config get registry --globalconfig=/dev/null")).trim();
  const sdk = openSdk(repository({ "package-lock.json": JSON.stringify({ resolved: `${url}a.tgz` }) }));
  for (const naming of ["", `registry=${url}\n`]) {
    put(home, { ".npmrc": `${naming}${url.replace(/^\w+:/, "")}:_authToken=${token}\n` });
    // The line is judged whole, and ends before npm would reach that registry.
    expect((await sdk.bash("echo started; exit; npm ci")).stdout).toBe("started\n");
  }
});

test("pnpm installs with leave", { timeout: 120_000 }, async (context) => {
  await scratchHome(context, "pnpm");
  await startRegistry(packages, { token });
  const root = repository(project);
  await installWithLeave(root, "pnpm install", "pnpm install *");
  expect(await outside(root, useIt)).toBe("1.0.0\n");
});

test("Yarn 4 installs with leave", { timeout: 120_000 }, async (context) => {
  const home = await scratchHome(context, "yarn");
  const { url } = await startRegistry(packages, { token });
  const settings = {
    npmRegistryServer: url,
    npmRegistries: { [url]: { npmAuthToken: token, npmAlwaysAuth: true } },
    unsafeHttpWhitelist: ["127.0.0.1"],
    npmMinimalAgeGate: 0,
    enableTelemetry: false,
  };
  put(home, { ".yarnrc.yml": JSON.stringify(settings) });
  const root = repository({ ...project, ".yarnrc.yml": "nodeLinker: pnp\n", "yarn.lock": "" });
  await installWithLeave(root, "yarn install", "yarn install *");
  expect(await outside(root, `yarn ${useIt}`)).toBe("1.0.0\n");
});

test("pip installs with leave", { timeout: 120_000 }, async (context) => {
  const home = await scratchHome(context, "python3");
  const source = folder({
    "corp.py": 'name = "private"\n',
    "corp-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: corp\nVersion: 1\n",
    "corp-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "corp-1.dist-info/RECORD": "",
  });
  await outside(source, "python3 -m zipfile -c wheel corp.py corp-1.dist-info");
  const pages = {
    "/simple/corp/": '<!DOCTYPE html><a href="/corp-1-py3-none-any.whl">corp</a>',
    "/corp-1-py3-none-any.whl": readFileSync(join(source, "wheel")),
  };
  const url = await serve(({ url: path, headers }, response) => {
    if (headers.authorization !== basic) response.writeHead(401).end();
    else response.writeHead(pages[path] ? 200 : 404, { "content-type": "text/html" }).end(pages[path]);
  });
  const index = `${url.replace("//", `//me:${token}@`)}/simple`;
  put(home, { ".config/pip/pip.conf": `[global]\nindex-url = ${index}\ndisable-pip-version-check = true\n` });
  const root = repository({ ".gitignore": ".venv\n" });
  await outside(root, "python3 -m venv .venv");
  await installWithLeave(root, ".venv/bin/pip install corp", ".venv/bin/pip install *");
  expect(await outside(root, ".venv/bin/python -c 'import corp; print(corp.name)'")).toBe("private\n");
});

test("git push works with leave, and without it fails with a note that points there", async (context) => {
  const home = await scratchHome(context);
  const remote = folder();
  git(remote, "init", "-q", "--bare");
  const url = await serve((request, response) => {
    if (request.headers.authorization !== basic)
      return void response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const isListing = request.method === "GET";
    response.writeHead(200, {
      "content-type": `application/x-git-receive-pack-${isListing ? "advertisement" : "result"}`,
    });
    if (isListing) response.write("001f# service=git-receive-pack\n0000");
    const args = ["receive-pack", "--stateless-rpc", ...(isListing ? ["--advertise-refs"] : []), remote];
    const child = execFile("git", args, { encoding: "buffer" }, (_, stdout) => response.end(stdout));
    if (!isListing) request.pipe(child.stdin);
  });
  put(home, {
    ".gitconfig": `${gitconfig}[credential]\nhelper = store\n`,
    ".git-credentials": `${url.replace("//", `//me:${token}@`)}\n`,
  });
  const root = repository();
  git(root, "remote", "add", "origin", `${url}/repo`);
  const { run, value } = open(root, { permission: { unconfined: { "git push *": "allow" } } });

  const inside = await run('(await bash("git push origin main")).ok');
  expect([inside.result, git(remote, "branch")]).toEqual([false, ""]);
  expect(inside.notes.join()).toContain("{ unconfined: true }");
  await value('await bash("git push origin main", { unconfined: true, check: true })');
  expect(git(remote, "rev-parse", "main")).toBe(git(root, "rev-parse", "main"));
});
