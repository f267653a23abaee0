import { chmodSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/sandbox/machine.js";
import { open, runCli, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, text, tree } from "../support/project.js";

let home = "";
const printed = (command) => `(await bash(${JSON.stringify(command)})).stdout`;

function programAt(name, body) {
  put(home, { [name]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(home, name), 0o755);
  return join(home, name);
}

beforeEach((context) => {
  needs(context, "sandbox");
  home = folder();
  setEnv({ HOME: home });
});

describe("settings files", { tags: ["slow"] }, () => {
  const url = "https://me:hunter2@mirror.test/all";
  const files = {
    ".npmrc": `registry=${url}\n//mirror.test/:_authToken=hunter2\n`,
    ".config/pnpm/rc": `registry=${url}\n`,
    ".yarnrc": `registry "${url}"\n"//mirror.test/:_authToken" hunter2\n`,
    ".yarnrc.yml": `npmRegistryServer: "${url}"\nnpmScopes:\n  corp: { npmAuthToken: hunter2 }\n  b:\n    npmAuthIdent: "\${YARN_LOGIN_B}"\n`,
    ".bunfig.toml": `[install]\nregistry = { url = "${url}", token = "hunter2" }\n`,
    ".config/go/env": `GOPROXY=${url},direct\n`,
    ".cargo/config.toml": `[registries.a]\nindex = "sparse+${url}"\ntoken = """\nhunter2"""\n[env]\nAPI_KEY = { value = "hunter2" }\n[http]\nproxy = "me:hunter2@proxy.test:80"\n`,
    ".m2/settings.xml": `<settings><!-- hunter2 --><mirrors><mirror><url>${url}</url></mirror></mirrors><servers><server><configuration><value>hunter2</value></configuration></server></servers><proxies><proxy><password><![CDATA[hunter2]]></password></proxy></proxies></settings>`,
    ".gradle/gradle.properties": `mirror=${url.replaceAll(":", "\\:")}\nnexusPassword=\\\n  hunter2\norg.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=hunter2\n`,
    ".config/pip/pip.conf": `# was ${url}\n[global]\nextra-index-url =\n    ${url}\n`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${url}"\n`,
  };
  const savedAs = {
    plainly: (content) => content,
    "with CRLF and a BOM": (content) => `\ufeff${content.replaceAll("\n", "\r\n")}`,
    "as UTF-16": (content) => Buffer.from(`\ufeff${content}`, "utf16le"),
  };
  const look = printed(
    `cd ~; grep -l //mirror.test/all ${Object.keys(files).join(" ")}; grep -Rs hunter2 .; env | grep hunter2`,
  );
  const allNames = `${Object.keys(files).join("\n")}\n`;

  test.for(Object.keys(savedAs))("saved %s show their mirrors and no login", async (way) => {
    for (const [name, content] of Object.entries(files)) put(home, { [name]: savedAs[way](content) });
    setEnv({
      PIP_INDEX_URL: url,
      UV_INDEX_A_PASSWORD: "hunter2",
      CARGO_REGISTRY_TOKEN: "hunter2",
      YARN_LOGIN_B: "hunter2",
    });
    expect(await open().value(look)).toBe(allNames);
  });

  test("hide their logins where the home folder is in sight, unless allowRead names the very file", async () => {
    put(home, files);
    expect(await open({}, { sandbox: { allowRead: ["~"] } }).value(look)).toBe(allNames);
    expect(await open(home).value(look)).toBe(allNames);
    setEnv({ PIP_INDEX_URL: url });
    const { value } = open({}, { sandbox: { allowRead: ["~/.config/pip/pip.conf"] } });
    expect(await value(printed("echo $PIP_INDEX_URL; cat ~/.config/pip/pip.conf"))).toBe(
      `${url}\n${files[".config/pip/pip.conf"]}`,
    );
  });

  test("are read again when they change, and may be links", async () => {
    const { value } = open();
    const read = printed("cat ~/.yarnrc");
    expect(await value(read)).toBe("");
    put(home, { "dotfiles/yarnrc": "registry one\n" });
    symlinkSync("dotfiles/yarnrc", join(home, ".yarnrc"));
    expect(await value(read)).toBe("registry one\n");
    put(home, { "dotfiles/yarnrc": "registry two\n" });
    expect(await value(read)).toBe("registry two\n");
  });

  test.for([
    ["gradle", ".gradle/init.d/corp.gradle", 'maven { credentials { password "hunter2" } }'],
    ["gradle", ".gradle/gradle.properties", "corpAccess=hunter2"],
    ["mvn", ".m2/settings.xml", "<settings><password>hunter2</settings>"],
    ["cargo", ".cargo/config.toml", 'token = "hunter2'],
  ])("that %s cannot be given whole are named in a note, though it succeeds: %s", async ([tool, name, content]) => {
    put(home, { [name]: content });
    programAt(`bin/${tool}`, `cat ~/${name}`);
    setEnv({ PATH: `${home}/bin:${process.env.PATH}` });
    const { run } = open();
    const { output, notes } = await run(printed(tool));
    expect(output).not.toContain("hunter2");
    expect(notes).toEqual([expect.stringMatching(new RegExp(`${home}/${name}.*sandbox.allowRead`))]);
    expect((await run(printed("true"))).notes).toEqual([]);
    const allowed = await open({}, { sandbox: { allowRead: [`~/${name}`] } }).run(printed(tool));
    expect(allowed).toMatchObject({ result: content, notes: [] });
  });

  test("that name a folder show it, but never a secret", async () => {
    put(home, {
      ".pip/pip.conf": "[global]\nfind-links =\n  ~/wheels\n  ~/.ssh\n  ~/\n",
      "wheels/a": "wheel",
      ".ssh/id": "key",
      note: "note",
    });
    expect(await open().value(printed("cat ~/wheels/a ~/.ssh/id ~/note"))).toBe("wheel");
  });

  test("are named when a mirror asks for the login", async () => {
    put(home, { ".m2/settings.xml": "<settings/>" });
    programAt("bin/mvn", "echo 'status code: 401, reason phrase: Unauthorized'; exit 1");
    setEnv({ PATH: `${home}/bin:${process.env.PATH}` });
    expect((await open().run(printed("mvn test"))).notes.join()).toContain(
      `${home}/.m2/settings.xml to the option sandbox.allowRead`,
    );
  });
});

describe("the machine", { tags: ["slow"] }, () => {
  test.for([[[]], [["~/.cache"]]])("shows downloaded browsers read-only, with allowRead %j", async ([allowRead]) => {
    const browser = programAt(".cache/ms-playwright/chromium-1200/chrome", "echo browser");
    const cache = "${XDG_CACHE_HOME:-~/.cache}";
    const job = `${cache}/ms-playwright/chromium-1200/chrome; touch ${cache}/new && echo cached; echo > ${browser}`;
    expect(await open({}, { sandbox: { allowRead } }).value(printed(job))).toBe("browser\ncached\n");
    expect([existsSync(join(home, ".cache/new")), text("/", browser)]).toEqual([false, "#!/bin/sh\necho browser\n"]);
  });

  test("hides the browser profiles beside them, and shows another cache that allowRead names", async () => {
    put(home, { ".cache/ms-playwright/mcp-chrome-123/Cookies": "hunter2", ".cache/models/a": "model" });
    const job = "cd ${XDG_CACHE_HOME:-~/.cache}; cat ms-playwright/*/Cookies models/a";
    expect(await open({}, { sandbox: { allowRead: ["~/.cache/models"] } }).value(printed(job))).toBe("model");
  });

  test("gives a cache to a toolchain whose folder is a link", async () => {
    programAt("disk/go/bin/tool", "mkdir -p ~/go/pkg/mod && echo cached; touch ~/go/bin/planted");
    symlinkSync(join(home, "disk/go"), join(home, "go"));
    setEnv({ PATH: `${home}/go/bin:${process.env.PATH}` });
    const { result, notes } = await open().run(printed("tool"));
    expect([result, notes.at(-1)]).toEqual(["cached\n", expect.stringMatching(/go\/bin\/planted.*allowWrite/)]);
    expect(Object.keys(tree(join(home, "go/")))).toEqual(["bin", "bin/tool"]);
  });

  test("runs programs that are linked into PATH, and shows nothing else around them", async () => {
    programAt(".local/share/app/v1/bin/app", 'cat "$(dirname "$(readlink -f "$0")")/../data"');
    put(home, {
      ".local/share/app/v1/data": "app\n",
      "dotfiles/private": "hunter2",
      ".local/share/other/data": "hunter2",
    });
    symlinkSync("v1", join(home, ".local/share/app/current"));
    mkdirSync(join(home, ".local/bin"));
    symlinkSync("../share/app/current/bin/app", join(home, ".local/bin/app"));
    symlinkSync(programAt("dotfiles/script", "echo script"), join(home, ".local/bin/script"));
    setEnv({ PATH: `${home}/.local/bin:${process.env.PATH}` });
    expect(await open().value(printed("app; script; grep -rs hunter2 ~"))).toBe("app\nscript\n");
  });

  test("follows no link on PATH that a command could have made, and a note names the program", async () => {
    const program = programAt("private/deploy", "echo deployed");
    const root = folder({ "bin/.keep": "" });
    setEnv({ PATH: `${root}/bin:${process.env.PATH}` });
    const { run, value } = open(root);
    await value(printed(`ln -s ${program} bin/deploy`));
    expect(await run(printed("deploy"))).toMatchObject({
      result: "",
      output: expect.stringContaining(`${program} is outside`),
    });
    expect(await open(root, { sandbox: { allowRead: [program] } }).value(printed("deploy"))).toBe("deployed\n");
  });

  test("names a daemon's socket that is out of sight", async (context) => {
    needs(context, "bwrap");
    const path = join(home, "daemon.sock");
    const server = createServer();
    await new Promise((resolve) => server.listen(path, resolve));
    onTestFinished(() => void server.close());
    const client = `test -S ${path} || { echo "Cannot connect to the daemon at unix://${path}. Is it running?"; exit 1; }`;
    const files = { "client.sh": client };
    expect((await open(files).run(printed("sh client.sh"))).notes.join()).toMatch(
      new RegExp(`${path} is outside.*allowRead`),
    );
    expect(await open(files, { sandbox: { allowRead: [path] } }).value('bash("sh client.sh")')).toMatchObject({
      ok: true,
    });
  });

  test("is confined with no /usr/bin on PATH, as on NixOS", () => {
    const bin = folder();
    for (const name of ["bwrap", "bash", "git"]) symlinkSync(findProgram(name), join(bin, name));
    const env = { ...process.env, PATH: bin };
    const { stdout } = runCli(["run", "-e", printed("{ echo > ~/planted; } 2>/dev/null || echo confined")], {
      cwd: folder(),
      env,
    });
    expect(stdout).toBe("[Return Value]\nconfined\n");
  });

  test.for(["the home folder", "/tmp"])(
    "lets commands reach the project by a link in %s that it was opened through",
    async (place) => {
      const root = folder({ a: "1" });
      const link = join(place === "/tmp" ? folder() : home, "link");
      symlinkSync(root, link);
      const { value } = open(link);
      for (const name of ["b", "c"]) await value(`bash("cp ${link}/a ${link}/${name}", { check: true })`);
      expect(text(root, "c")).toBe("1");
      const { stdout } = runCli(["run", "-e", printed(`cat ${link}/a`)], {
        cwd: link,
        env: { ...process.env, PWD: link },
      });
      expect(stdout).toBe("[Return Value] 1\n");
    },
  );
});
