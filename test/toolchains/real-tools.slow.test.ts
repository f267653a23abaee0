// Each tool does a job outside, and then the same job confined, in a scratch home that is laid out as its installer does it.
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { optionsFor } from "../forks/kinds.js";
import { open, serve, setEnv } from "../support/fixtures.js";
import { hasMounts, needs, programs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const systemPath = "/usr/bin:/bin:/usr/local/go/bin";
const gitconfig = text(process.env.HOME, ".gitconfig");
const login = "me:hunter2";
for (const name of Object.keys(process.env)) {
  if (/^(GO|CARGO_|RUSTUP_|PIP_|PNPM_|MAVEN_|JAVA_|M2_)|_proxy$/i.test(name)) delete process.env[name];
}

/** A new home, with `bins` of it on PATH. A request for anything but loopback goes to a server that refuses it. */
async function scratchHome(context, wanted, bins = []) {
  const home = folder({ ".gitconfig": gitconfig });
  mkdirSync(join(home, "bin"));
  symlinkSync(process.execPath, join(home, "bin/node"));
  const deadEnd = await serve((_, response) => response.writeHead(403).end());
  const PATH = [...[...bins, "bin"].map((bin) => join(home, bin)), systemPath].join(":");
  setEnv({ HOME: home, PATH, http_proxy: deadEnd, https_proxy: deadEnd, no_proxy: "127.0.0.1" });
  needs(context, "sandbox", ...wanted);
  return { home, deadEnd };
}

const outside = async (cwd, command) => (await promisify(execFile)("bash", ["-c", command], { cwd })).stdout;

/** Without mounts, commands add to the user's own package caches. */
function keptIn(path) {
  const isCache = (name) =>
    /^(store|_cacache|berry|pkg|registry|git|repository|\.package-cache(-mutate)?)(\/|$)/.test(name);
  return Object.entries(tree(path)).filter(([name]) => hasMounts || !isCache(name));
}

/** What `command` prints confined. It must succeed with no note, show no login, and leave the user's `kept` folder as it was. */
async function confined(root, command, kept, sandbox = {}) {
  const before = keptIn(kept);
  const { run, value } = open(root, { sandbox });
  const done = await run("(await bash(inputs[0], { check: true })).stdout", { inputs: [command], timeout: 55_000 });
  expect(done, done.output).toMatchObject({ status: "ok", confined: true, notes: [] });
  expect(await value('(await bash("env | grep hunter2; grep -rsl hunter2 ~ $CARGO_HOME")).stdout')).toBe("");
  expect(keptIn(kept)).toEqual(before);
  return done.result;
}

function zip(files) {
  const archive = join(folder(), "archive.zip");
  const script =
    "import sys, zipfile\nwith zipfile.ZipFile(sys.argv[1], 'w') as z:\n for f in sys.argv[2:]: z.write(f)";
  execFileSync("python3", ["-c", script, archive, ...Object.keys(files)], { cwd: folder(files) });
  return readFileSync(archive);
}

/** Serves what `find` gives for a path. `logins` has each request's authorization. */
async function mirror(find) {
  const logins = [];
  const url = await serve((request, response) => {
    logins.push(request.headers.authorization);
    const body = find(request.url);
    response.writeHead(body ? 200 : 404, { "content-type": "text/html" }).end(body);
  });
  return { url, logins, withLogin: url.replace("//", `//${login}@`) };
}

test("pnpm adds to a project that was installed outside, and the user can go on from there", async (context) => {
  const { home } = await scratchHome(context, ["pnpm"], [".local/share/pnpm"]);
  const pnpmHome = join(home, ".local/share/pnpm");
  mkdirSync(join(pnpmHome, ".tools"), { recursive: true });
  execFileSync("cp", ["-r", dirname(dirname(programs.pnpm)), join(pnpmHome, ".tools/pnpm")]);
  put(pnpmHome, { pnpm: '#!/bin/sh\nexec node "$(dirname "$0")/.tools/pnpm/bin/pnpm.cjs" "$@"\n' });
  chmodSync(join(pnpmHome, "pnpm"), 0o755);
  const { npmrc, url, requests } = await startRegistry(["a", "b", "c"].map((name) => ({ name, version: "1.0.0" })));
  put(home, { ".npmrc": `${readFileSync(npmrc)}${url.slice("http:".length)}/:_authToken=hunter2\n` });
  setEnv({ PNPM_HOME: pnpmHome, npm_config_userconfig: join(home, ".npmrc") });
  // Named outright, this install would ask to leave the sandbox.
  const job = (name) => `$(echo pnpm) add ${name} >&2 && node -p 'require("${name}").version' && pnpm store path`;
  const files = { "package.json": "{}", ".gitignore": "node_modules" };

  const first = await confined(repository(files), job("a"), pnpmHome);
  const root = repository(files);
  expect(await outside(root, job("a"))).toBe(first);
  requests.length = 0;
  expect(await confined(root, job("b"), pnpmHome)).toBe(first);
  expect(new Set(requests.map(({ authorization }) => authorization))).toEqual(new Set([undefined]));
  expect(await outside(root, job("c"))).toBe(first);
  expect(git(root, "status", "--short")).toBe(" M package.json\n?? pnpm-lock.yaml\n");
});

/** Puts one of test/hosts' programs on the scratch home's PATH. */
function install(home, name) {
  execFileSync("cp", ["-r", dirname(dirname(programs[name])), join(home, "bin", `${name}-package`)]);
  put(home, {
    [`bin/${name}`]: `#!/bin/sh\nexec node "${home}/bin/${name}-package/bin/${basename(programs[name])}" "$@"\n`,
  });
  chmodSync(join(home, "bin", name), 0o755);
}

test.for([
  ["npm", "npm install", "npm ci --offline", ".npm"],
  ["pnpm", "pnpm install", "pnpm install --offline --frozen-lockfile", ".local/share/pnpm"],
])(
  "%s installs offline from the user's cache, and the result runs outside",
  async ([tool, online, offline, cache], context) => {
    const bin = dirname(process.execPath);
    const { home } = await scratchHome(context, ["pnpm"]);
    if (tool === "pnpm") install(home, tool);
    else setEnv({ PATH: `${process.env.PATH}:${bin}` });
    const { npmrc } = await startRegistry([{ name: "a", version: "1.0.0" }]);
    put(home, { ".npmrc": readFileSync(npmrc) });
    const root = repository({ "package.json": '{ "dependencies": { "a": "1" } }', ".gitignore": "node_modules" });
    await outside(root, `${online} && rm -r node_modules`);
    const use = `node -p 'require("a").version'`;
    expect(await confined(root, `${offline} >&2 && ${use}`, join(home, cache), { network: false })).toBe("1.0.0\n");
    expect(await outside(root, `${use} && ${offline} >&2`)).toBe("1.0.0\n");
  },
);

test.for(["with", "without"])("Yarn's Plug'n'Play works both ways, %s an overlay", async (way, context) => {
  const { home } = await scratchHome(context, ["yarn"]);
  install(home, "yarn");
  if (way === "without") optionsFor(context, "copy");
  const { url, requests } = await startRegistry(["a", "b"].map((name) => ({ name, version: "1.0.0" })));
  put(home, {
    ".yarnrc.yml": `npmRegistryServer: "${url}"\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\nnpmMinimalAgeGate: 0\n`,
  });
  const root = repository({ "package.json": "{}", ".gitignore": ".yarn\n.pnp.*" });
  const use = (...names) => `yarn node -p '${names.map((name) => `require("${name}").name`).join(" + ")}'`;
  await outside(root, "yarn add a");
  expect(await confined(root, use("a"), join(home, ".yarn"))).toBe("a\n");
  requests.length = 0;
  expect(await confined(root, `yarn add b >&2 && ${use("a", "b")}`, join(home, ".yarn"))).toBe("ab\n");
  expect(requests.some(({ path }) => path.startsWith("/a/"))).toBe(way === "without");
  expect(await outside(root, use("a", "b"))).toBe("ab\n");
});

test("Yarn works in a project below settings that hold a login", async (context) => {
  const { home } = await scratchHome(context, ["yarn"]);
  install(home, "yarn");
  put(home, {
    ".yarnrc.yml": 'npmAuthToken: hunter2\nnpmRegistryServer: "http://corp.test"\nenableTelemetry: false\n',
    "app/package.json": "{}",
    "app/yarn.lock": "",
  });
  const job = "yarn config get npmRegistryServer && yarn config get npmAuthToken --no-redacted";
  expect(await confined(join(home, "app"), job, join(home, "bin"))).toBe("http://corp.test\nnull\n");
});

test("Go builds with the proxy of go env -w, and with ~/go/bin on PATH", async (context) => {
  const { home } = await scratchHome(context, ["go", "python3"], ["go/bin"]);
  const module = "module corp.test/lib\n";
  const source = {
    "corp.test/lib@v1.0.0/go.mod": module,
    "corp.test/lib@v1.0.0/lib.go": 'package lib\nconst Name = "private"\n',
  };
  const proxy = folder({
    "corp.test/lib/@v/list": "v1.0.0\n",
    "corp.test/lib/@v/v1.0.0.info": '{"Version":"v1.0.0"}',
    "corp.test/lib/@v/v1.0.0.mod": module,
    "corp.test/lib/@v/v1.0.0.zip": zip(source),
  });
  put(home, { "go/bin/linter": "#!/bin/sh\necho linted\n" });
  chmodSync(join(home, "go/bin/linter"), 0o755);
  await outside(home, `go env -w GOPROXY=file://${proxy},https://${login}@127.0.0.1:1 GOSUMDB=off GOFLAGS=-modcacherw`);
  const files = {
    "go.mod": "module app\ngo 1.19\n",
    "main.go": 'package main\nimport "corp.test/lib"\nfunc main() { println(lib.Name) }\n',
  };
  const job = "go get corp.test/lib@v1.0.0 && go run . 2>&1 && linter";
  // Once before the user has a module cache, and once after.
  expect(await confined(repository(files), job, join(home, "go"), { network: false })).toBe("private\nlinted\n");
  expect(await outside(repository(files), job)).toBe("private\nlinted\n");
  expect(await confined(repository(files), job, join(home, "go"), { network: false })).toBe("private\nlinted\n");
});

test.for([".cargo", "tools/cargo"])(
  "cargo builds from the user's mirror, with its home in ~/%s",
  async (place, context) => {
    const { home } = await scratchHome(context, ["cargo"], [`${place}/bin`]);
    const cargoHome = join(home, place);
    if (place !== ".cargo") setEnv({ CARGO_HOME: cargoHome });
    const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\n`;
    const source = folder({
      "corp-1.0.0/Cargo.toml": manifest("corp"),
      "corp-1.0.0/src/lib.rs": 'pub const NAME: &str = "private";',
    });
    const crate = execFileSync("tar", ["-czf", "-", "-C", source, "corp-1.0.0"]);
    const cksum = createHash("sha256").update(crate).digest("hex");
    const registry = folder({
      "corp-1.0.0.crate": crate,
      "index/co/rp/corp": JSON.stringify({ name: "corp", vers: "1.0.0", deps: [], features: {}, cksum }),
    });
    put(cargoHome, {
      "config.toml": `[source.crates-io]\nreplace-with = "corp"\n[source.corp]\nlocal-registry = "${registry}"\n[registry]\ntoken = "hunter2"\n`,
      "credentials.toml": '[registry]\ntoken = "hunter2"\n',
      "bin/cargo-lint": "#!/bin/sh\necho linted\n",
    });
    chmodSync(join(cargoHome, "bin/cargo-lint"), 0o755);
    const files = {
      "Cargo.toml": `${manifest("app")}[dependencies]\ncorp = "1"\n`,
      "src/main.rs": 'extern crate corp;\nfn main() { println!("{}", corp::NAME); }',
      ".gitignore": "target",
    };
    const job = "cargo run -q && cargo lint";
    expect(await outside(repository(files), job)).toBe("private\nlinted\n");
    expect(await confined(repository(files), job, cargoHome, { network: false })).toBe("private\nlinted\n");

    // The usual case: the token is only in credentials.toml, and the project is below the home folder.
    put(cargoHome, { "config.toml": text(cargoHome, "config.toml").split("[registry]")[0] });
    const root = join(home, "app");
    put(root, files);
    await outside(root, "git init -q && cargo build");
    expect(await confined(root, "cargo build -v 2>&1", cargoHome)).toMatch(/^ *Fresh corp.*\n *Fresh app/);
  },
);

test("Maven compiles with the mirror of settings.xml, without its login, and with what the user has installed", async (context) => {
  const debian = "/usr/share/maven-repo";
  const plugin = `${debian}/org/apache/maven/plugins/maven-compiler-plugin`;
  const { home, deadEnd } = await scratchHome(context, ["mvn", "javac", plugin]);
  // Java takes the home folder from the system's list of users.
  setEnv({ MAVEN_OPTS: `-Duser.home=${home} -XX:TieredStopAtLevel=1` });
  const pom = (name, rest) =>
    `<project><modelVersion>4.0.0</modelVersion><groupId>corp</groupId><artifactId>${name}</artifactId><version>1</version>${rest}</project>`;
  const levels = "<maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>";
  const parent = pom("parent", `<packaging>pom</packaging><properties>${levels}</properties>`);
  const own = {
    "/corp/parent/1/parent-1.pom": parent,
    // Debian's plugin imports this list of versions, and does not depend on the package that has it.
    "/org/junit/junit-bom/debian/junit-bom-debian.pom": pom("junit-bom", "<packaging>pom</packaging>"),
  };
  const { url, logins } = await mirror(
    (path) => own[path] ?? (existsSync(debian + path) ? readFileSync(debian + path) : undefined),
  );
  put(home, {
    ".m2/settings.xml": `<settings>
      <servers><server><id>corp</id><username>me</username><password>hunter2</password></server></servers>
      <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors>
    </settings>`,
  });
  const central = `<id>central</id><url>${deadEnd}</url>`;
  const files = {
    "pom.xml": pom(
      "app",
      `<parent><groupId>corp</groupId><artifactId>parent</artifactId><version>1</version><relativePath/></parent>
      <repositories><repository>${central}</repository></repositories>
      <pluginRepositories><pluginRepository>${central}</pluginRepository></pluginRepositories>`,
    ),
    "src/main/java/App.java": 'class App { public static void main(String[] a) { System.out.println("built"); } }',
    ".gitignore": "target",
  };
  const version = (await outside(plugin, "ls -d 3.*[0-9] | sort -V | tail -1")).trim();
  const job = `mvn -B -q org.apache.maven.plugins:maven-compiler-plugin:${version}:compile >&2 && java -cp target/classes App`;
  expect(await confined(repository(files), job, join(home, ".m2"))).toBe("built\n");
  expect(new Set(logins)).toEqual(new Set([undefined]));
  expect(await outside(repository(files), job)).toBe("built\n");

  // As `mvn install` leaves it: in the user's repository, and on no mirror.
  put(home, { ".m2/repository/corp/parent/2/parent-2.pom": parent.replace("<version>1<", "<version>2<") });
  files["pom.xml"] = files["pom.xml"].replace(
    "<version>1</version><relativePath/>",
    "<version>2</version><relativePath/>",
  );
  expect(await confined(repository(files), job.replace("-B", "-B -o"), join(home, ".m2"), { network: false })).toBe(
    "built\n",
  );
});

test("pip installs from the index of pip.conf, and without its login", async (context) => {
  const { home } = await scratchHome(context, ["python3"]);
  const wheel = zip({
    "corp.py": 'name = "private"\n',
    "corp-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: corp\nVersion: 1\n",
    "corp-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "corp-1.dist-info/RECORD": "",
  });
  const pages = {
    "/simple/corp/": '<!DOCTYPE html><a href="/corp-1-py3-none-any.whl">corp</a>',
    "/corp-1-py3-none-any.whl": wheel,
  };
  const { withLogin, logins } = await mirror((path) => pages[path]);
  put(home, {
    ".config/pip/pip.conf": `[global]\nindex-url = ${withLogin}/simple\ndisable-pip-version-check = true\n`,
  });
  const root = repository({ ".gitignore": ".venv" });
  // Named outright, this install would ask to leave the sandbox.
  const job =
    "$(echo .venv/bin/pip) install -q --force-reinstall corp && .venv/bin/python -c 'import corp; print(corp.name)'";
  expect(await confined(root, `python3 -m venv .venv && ${job}`, join(home, ".config"))).toBe("private\n");
  expect(new Set(logins.splice(0))).toEqual(new Set([undefined]));
  expect(await outside(root, job)).toBe("private\n");
  expect(logins).toContain(`Basic ${btoa(login)}`);
});

test("Git LFS files are queried, committed and checked out", async (context) => {
  await scratchHome(context, ["git-lfs"]);
  const root = repository();
  await outside(
    root,
    "git lfs install && git lfs track '*.bin' && echo one > a.bin && git add -A && git commit -qm one",
  );
  const { value } = open(root, { sandbox: { network: false } });
  utimesSync(join(root, "a.bin"), 1, 1);
  expect(await value("git.status()")).toMatchObject({ modified: [] });
  put(root, { "a.bin": "two\n" });
  const stored = tree(join(root, ".git/lfs"));
  expect(await value("git.status()")).toMatchObject({ modified: ["a.bin"] });
  expect(await value("git.diff()")).toBe(git(root, "-c", `lfs.storage=${folder()}`, "diff"));
  expect(tree(join(root, ".git/lfs"))).toEqual(stored);
  await value('await git.add("a.bin"); await git.commit("two")');
  expect(git(root, "show", "HEAD:a.bin")).toContain("oid sha256:");
  rmSync(join(root, "a.bin"));
  await value('bash("git checkout a.bin", { check: true })');
  expect(text(root, "a.bin")).toBe("two\n");
});
